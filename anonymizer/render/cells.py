"""Reduces each mask's window to a few cells, and works out how far the masks reach into them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from anonymizer.core.boxes import Flags, Floats, Indices, containing, extents
from anonymizer.core.canvas import Samples
from anonymizer.render.layout import Layout
from anonymizer.render.shapes import squared_reach

CELLS = 12  # Along each side of a window.
SAMPLES = 4  # Along each side of a cell, and half as many for subsampled chroma.
OUTERMOST = 0.5 - 0.5 / SAMPLES  # How far samples lie from their cell's centre, in cells.
SWEPT_ABOVE = 256  # Masks. With fewer, it is quicker to try every pair.
CELL_CENTRES = (np.arange(CELLS) + 0.5) / CELLS


def cell_means(plane: Samples, layout: Layout) -> Floats:
    """`(masks, channels, cells)`. A mean is of pixels that its cell touches, and of no other."""
    placing = layout.placing(plane)
    side = CELLS * (SAMPLES if plane.shape[1] == max(layout.placings)[0] else SAMPLES // 2)
    parts = placing.parts(plane)
    samples = np.concatenate(
        [cv2.resize(part, (side, side), interpolation=cv2.INTER_NEAREST_EXACT) for part in parts]
    )
    if samples.dtype != np.uint8:
        samples = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    while samples.shape[1] > CELLS:  # Halving is far quicker than any other ratio.
        samples = cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return samples.reshape(len(parts), CELLS**2, -1).swapaxes(1, 2).astype(np.float32)


@dataclass(frozen=True)
class Overlaps:
    """A row for each window and each mask that may reach into it, in the order of the windows.

    `reach` is the squared reach of the cells' centres into the mask's shape, and `nearest` that of
    the nearest point of any pixel in their means. Both are `(rows, cells)`.
    """

    window: Indices
    mask: Indices
    own: Flags
    reach: Floats
    nearest: Floats

    @classmethod
    def of(cls, layout: Layout) -> Self:
        windows = layout.windows
        window, mask = _meeting(windows)
        extent = extents(windows)[window, :, None]
        centre, straight, radius = layout.outlines[mask, :, :, None].swapaxes(0, 1)
        offsets = windows[window, :2, None] + extent * CELL_CENTRES - centre
        slack = extent * (OUTERMOST / CELLS) + layout.slack[:, None]
        axes = squared_reach(offsets, np.array([straight, straight + slack]), radius)
        across, down = axes.astype(np.float32).transpose(2, 0, 1, 3)
        reach, nearest = (down[..., None] + across[:, :, None]).reshape(2, len(mask), -1)
        return cls(window, mask, window == mask, reach, nearest)

    def by_window(self, combine: np.ufunc, rows: Floats) -> Floats:
        if len(rows) == self.window[-1] + 1:
            return rows
        starts = np.searchsorted(self.window, np.arange(self.window[-1] + 1))
        return np.asarray(combine.reduceat(rows, starts))


def _meeting(boxes: Floats) -> tuple[Indices, Indices]:
    """Every ordered pair of boxes that meet, each box with itself too."""
    count = len(boxes)
    if count <= SWEPT_ABOVE:
        starts_before = (boxes[:, None, 0] < boxes[:, 2]) & (boxes[:, None, 1] < boxes[:, 3])
        first, second = np.nonzero(starts_before & starts_before.T)
        return first, second
    columns = boxes + np.array([0, -np.inf, 0, np.inf])
    first, second = containing(boxes[:, :2], columns)
    meet = (boxes[first, 1] < boxes[second, 3]) & (boxes[second, 1] < boxes[first, 3])
    first, second = first[meet], second[meet]
    return np.divmod(np.union1d(first * count + second, second * count + first), count)
