"""A photo with its true faces."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents


@dataclass(frozen=True)
class LabelledPhoto:
    """`ellipses` has a row `x, y, width, height, degrees` per face, in upright pixels.

    Width and height are full axes, before turning. `doubtful` marks faces that the labellers could
    not make out: finding one is no error, and nor is missing it. `frame` counts from 0, in a
    video or a file of several pages.
    """

    path: Path
    ellipses: Floats
    doubtful: NDArray[np.bool_]
    frame: int | None = None

    @classmethod
    def from_boxes(
        cls, path: Path, xyxy: ArrayLike, doubtful: ArrayLike = False, frame: int | None = None
    ) -> Self:
        boxes = np.asarray(xyxy, float).reshape(-1, 4)
        ellipses = np.column_stack([centres(boxes), extents(boxes), np.zeros(len(boxes))])
        return cls(path, ellipses, np.broadcast_to(np.asarray(doubtful, bool), len(boxes)), frame)

    @property
    def xyxy(self) -> Floats:
        """The upright box around each ellipse."""
        width, height, angle = *self.ellipses.T[2:4], np.radians(self.ellipses[:, 4])
        cos, sin = np.cos(angle), np.sin(angle)
        extent = np.column_stack(
            [np.hypot(width * cos, height * sin), np.hypot(width * sin, height * cos)]
        )
        return around(self.ellipses[:, :2], extent)

    def face_pixels(self, shape: tuple[int, int]) -> Pixels:
        """1 inside any face, 0 elsewhere."""
        mask = np.zeros(shape, np.uint8)
        for x, y, width, height, degrees in self.ellipses.tolist():
            cv2.ellipse(mask, ((x, y), (width, height), degrees), 1, cv2.FILLED)
        return mask
