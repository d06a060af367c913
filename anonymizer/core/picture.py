"""What detectors look at: one upright 8-bit picture, and reductions that they share."""

import math
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from anonymizer.core.boxes import Pixels


@dataclass(frozen=True, eq=False)
class Picture:
    """`rgb` is `(height, width, 3)` and is never modified.

    `closely` lets detectors spend more on each pixel.
    In a stream, frames share one `memory` for up to 5 s, for detectors that follow others.
    """

    rgb: Pixels
    _: KW_ONLY
    closely: bool = True
    time_s: float = 0
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return int(self.rgb.shape[1])

    @property
    def height(self) -> int:
        return int(self.rgb.shape[0])

    @cached_property
    def _pyramid(self) -> list[Pixels]:
        return [self.rgb]

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    def halved(self, times: int) -> Pixels:
        """The picture reduced by exactly `2 ** times`, so that coordinates scale by that too."""
        while len(self._pyramid) <= times:
            self._pyramid.append(halve(self._pyramid[-1]))
        return self._pyramid[times]

    def cut(self, x: float, y: float, step: float, crop: Pixels) -> None:
        """Fill the square `crop` from `(x, y)` on, `step` pixels to each of its own."""
        halvings = max(math.floor(math.log2(step) + 0.3), 0)
        x, y, step = x / 2**halvings, y / 2**halvings, step / 2**halvings
        # OpenCV cannot warp from a picture over 32,767 px a side, so hand it only the part in use.
        left = max(int(x) - 1, 0)
        top = max(int(y) - 1, 0)
        side = int(step * len(crop)) + 4
        part = self.halved(halvings)[top : top + side, left : left + side]
        if not part.size:
            crop[:] = 0
            return
        centring = (step - 1) / 2
        matrix = np.array([[step, 0, x - left + centring], [0, step, y - top + centring]])
        cv2.warpAffine(part, matrix, crop.shape[:2], crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def halve(pixels: Pixels) -> Pixels:
    even = pad_to_multiple(pixels, 2, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def pad_to_multiple(pixels: Pixels, multiple: int, border: int = cv2.BORDER_CONSTANT) -> Pixels:
    """Extend the right and bottom edges, copying only if there is something to add."""
    below, right = (-side % multiple for side in pixels.shape[:2])
    if not (below or right):
        return pixels
    return np.asarray(cv2.copyMakeBorder(pixels, 0, below, 0, right, border))
