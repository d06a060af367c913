"""Packs scattered parts of a picture into one small one, which detectors scan in one go."""

import math

import cv2
import numpy as np

from anonymizer.core.boxes import Boxes, Floats, Indices, centres, extents, holds
from anonymizer.core.picture import Picture

MARGIN_PX, MARGIN_SHARE = 16, 0.1  # Context around a focus; the share is of its longer side.
TIGHT_MARGIN_PX = 8
GRID_PX = 8  # Patches keep their place on the scanners' cells, and so score much as they would.


def surroundings(foci: Floats, size: tuple[int, int], *, tightly: bool = False) -> Floats:
    """The boxes to cut from a picture of `size`, so that detectors see each focus in context."""
    wide = MARGIN_PX + MARGIN_SHARE * extents(foci).max(axis=1, keepdims=True)
    margins = TIGHT_MARGIN_PX if tightly else wide
    low = np.floor((foci[:, :2] - margins) / GRID_PX) * GRID_PX
    high = np.ceil((foci[:, 2:] + margins) / GRID_PX) * GRID_PX
    return np.hstack([low.clip(0, size), high.clip(0, size)])


class Patchwork:
    """Run detectors on `picture`, and give their boxes to `placed`.

    `foci` are one or more finite boxes. A face much larger than its focus is not found, so finding
    nothing there says nothing of the faces that are known already. Cutting `tightly` halves the
    area, and does for candidates that are then judged in the whole picture.
    """

    def __init__(self, source: Picture, foci: Floats, *, tightly: bool = False) -> None:
        self._foci = foci
        cuts = surroundings(foci, (source.width, source.height), tightly=tightly).astype(np.intp)
        sizes = cuts[:, 2:] - cuts[:, :2]
        corners = _packed(sizes)
        self._patches = np.hstack([corners, corners + sizes])
        self._shifts = cuts[:, :2] - corners
        width, height = self._patches[:, 2:].max(axis=0)
        rgb = np.zeros((height, width, 3), np.uint8)
        for (left, top, right, bottom), (x, y) in zip(cuts.tolist(), corners.tolist(), strict=True):
            patch = source.rgb[top:bottom, left:right]
            rgb[y : y + bottom - top, x : x + right - left] = patch
        self.picture = Picture(rgb, closely=source.closely, time_s=source.time_s)

    def placed(self, found: Boxes) -> Boxes:
        """The boxes that are centred in their patch's focus, in pixels of the source."""
        if not len(found):
            return found
        box, patch = np.nonzero(holds(self._patches, centres(found.xyxy)[:, None]))
        moved = found[box].moved(self._shifts[patch].astype(np.float32))
        return moved[holds(self._foci[patch], centres(moved.xyxy))]


def _packed(sizes: Indices) -> Indices:
    """Top left corners for rectangles in a rough square: tallest first, each as high as it fits."""
    cells = -(-sizes // GRID_PX)
    columns = max(int(cells[:, 0].max()), math.isqrt(int(cells.prod(axis=1).sum())))
    skyline, corners = np.zeros((1, columns), np.float32), np.zeros_like(sizes)
    for index in np.argsort(-cells[:, 1]).tolist():
        across, down = cells[index].tolist()
        # For each place, the highest of the columns that the rectangle would stand on.
        tops = cv2.dilate(skyline, np.ones((1, across), np.uint8), anchor=(0, 0))[0]
        x = tops[: columns - across + 1].argmin()
        corners[index] = x, tops[x]
        skyline[0, x : x + across] = tops[x] + down
    return corners * GRID_PX
