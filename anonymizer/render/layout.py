"""Where masks fall in the planes of a canvas."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from anonymizer.core.boxes import Floats, Indices, extents
from anonymizer.core.canvas import Canvas, Samples
from anonymizer.core.masks import Masks
from anonymizer.render.shapes import FEATHER, Span, in_plane, outlines, spans


@dataclass(frozen=True)
class Placing:
    """The windows and shapes in planes of one size, with `scale` samples to a displayed pixel."""

    scale: Floats
    places: Indices
    shapes: list[tuple[Span, Span]]

    def parts(self, plane: Samples) -> list[Samples]:
        return [plane[y1:y2, x1:x2] for x1, y1, x2, y2 in self.places.tolist()]


@dataclass(frozen=True)
class Layout:
    """A window is a mask's box with its soft rim, cut to the picture: all that is read or painted.

    `slack` is how far, along x and y, the sample that is picked for a point of a window may reach.
    Every mask must reach into the picture.
    """

    masks: Masks
    windows: Floats
    outlines: Floats
    slack: Floats
    placings: dict[tuple[int, ...], Placing]

    @classmethod
    def of(cls, masks: Masks, canvas: Canvas) -> Self:
        width, height = canvas.width, canvas.height
        sizes = {p.shape[1::-1] for p in (*canvas.planes, canvas.alpha) if p is not None}
        slack = np.array(
            [max(_slack(width, x) for x, _ in sizes), max(_slack(height, y) for _, y in sizes)]
        )
        boxes = masks.xyxy.astype(float)
        margin = FEATHER * extents(boxes) + np.maximum(slack, 2)
        # Even, so that subsampled chroma has the same window as luma.
        low = np.floor((boxes[:, :2] - margin) / 2)
        high = np.ceil((boxes[:, 2:] + margin) / 2)
        even = 2 * np.concatenate([low, high], axis=1)
        windows = np.minimum(np.maximum(even, 0), np.array([width, height] * 2, float))
        shapes, placings = outlines(masks), {}
        for size in sizes:
            scale = np.array([size[0] / width, size[1] / height])
            places = in_plane(windows, scale, size)
            placings[size] = Placing(scale, places, spans(shapes, scale, places))
        return cls(masks, windows, shapes, slack, placings)

    def placing(self, plane: Samples) -> Placing:
        return self.placings[plane.shape[1::-1]]


def _slack(pixels: int, samples: int) -> float:
    """One sample, and another where a window may have been rounded out to whole samples."""
    return pixels / samples * (2 if 2 * samples % pixels else 1)
