"""The few coarse colours that a cover is drawn from: all that it keeps of a face."""

from dataclasses import dataclass

import cv2
import numpy as np

from anonymizer.core.boxes import Floats
from anonymizer.core.canvas import BT601, Canvas, luma_weights

GRID = (2, 2)  # Columns and rows of brightness. The tint is one for the whole face.
# Steps of the square root of luma, and of warmth and greenness as shares of luma. Skin varies along
# warmth in any light, so rounding seldom changes its hue.
STEPS, ZERO = np.array([0.2, 0.36, 0.36]), np.array([0.1, 0, 0])
CHECK_EVERY_S = 0.3
_OPPONENT = np.array([luma_weights(BT601), (1, -0.25, -0.75), (-0.35, 1, -0.65)]).T


@dataclass
class _Held:
    before: Floats
    now: Floats
    checked_s: float


class Palettes:
    """Holds each track's colours until the face strays a whole step from them.

    Colours that followed the face frame by frame could be averaged into finer ones.
    """

    def __init__(self) -> None:
        self._held: dict[int, _Held] = {}

    def colours(
        self, canvas: Canvas, tracks: list[int], masks: list[list[int]], time_s: float
    ) -> Floats:
        """RGB in 0..1, `(faces, rows, columns, 3)`. Tracks that are absent are forgotten."""
        held, levels = {}, np.empty((len(tracks), GRID[1], GRID[0], 3))
        for index, (track, mask) in enumerate(zip(tracks, masks, strict=True)):
            palette = self._held.get(track)
            if palette is None:
                first = _measure(canvas, mask).round()
                palette = _Held(first, first, time_s)
            elif time_s - palette.checked_s >= CHECK_EVERY_S:
                measured = _measure(canvas, mask)
                strayed = np.abs(measured - palette.now).max() > 1
                palette = _Held(palette.now, measured.round() if strayed else palette.now, time_s)
            held[track], levels[index] = palette, palette.now
            if palette.before is not palette.now:
                remaining = 1 - (time_s - palette.checked_s) / CHECK_EVERY_S
                levels[index] += remaining * (palette.before - palette.now)
        self._held = held
        opponent = levels * STEPS + ZERO
        luma = opponent[..., :1] ** 2
        opponent[..., 0] = 1
        return (luma * opponent @ np.linalg.inv(_OPPONENT)).clip(0, 1)


def _measure(canvas: Canvas, mask: list[int]) -> Floats:
    """The mean colours of the part of the mask's box that is in the picture, in steps."""
    left, top, right, bottom = np.divide(mask, [canvas.width, canvas.height] * 2).tolist()
    means = []
    for plane in canvas.planes:
        rows, columns = plane.shape[:2]
        part = plane[_span(top, bottom, rows), _span(left, right, columns)]
        means.append(np.atleast_3d(cv2.resize(part, GRID, interpolation=cv2.INTER_AREA)))
    opponent = canvas.coding.to_rgb(np.concatenate(means, axis=2, dtype=float)) @ _OPPONENT
    luma, *tint = opponent.mean(axis=(0, 1))
    opponent[..., 0], opponent[..., 1:] = np.sqrt(opponent[..., 0]), np.divide(tint, luma + 0.02)
    return (opponent - ZERO) / STEPS


def _span(start: float, end: float, length: int) -> slice:
    first = min(max(round(start * length), 0), length - 1)
    return slice(first, max(round(end * length), first + 1))
