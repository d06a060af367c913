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
QUARTERS = 2 * CELLS  # Hidden pixels are left out by quarters of cells, to get close to the rim.
SWEPT_ABOVE = 256  # Masks. With fewer, it is quicker to try every pair.
_CELL_CENTRES, _QUARTER_CENTRES = ((np.arange(count) + 0.5) / count for count in (CELLS, QUARTERS))


def sample_quarters(plane: Samples, layout: Layout) -> Floats:
    """`(masks, channels, quarters)`: the mean of 2 x 2 samples, or one of subsampled chroma.

    A large mask thus costs no more than a small one.
    """
    parts = layout.placing(plane).parts(plane)
    is_full = plane.shape[1] == max(layout.placings)[0]
    size = (2 * QUARTERS,) * 2 if is_full else (QUARTERS,) * 2
    samples = np.concatenate(
        [cv2.resize(part, size, interpolation=cv2.INTER_NEAREST_EXACT) for part in parts]
    )
    if samples.dtype != np.uint8:
        samples = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    quarters = _halved(samples) if is_full else samples
    return quarters.reshape(len(parts), QUARTERS**2, -1).swapaxes(1, 2).astype(np.float32)


def pooled(quarters: Floats) -> Floats:
    """From quarters to cells, along the last axis."""
    return _halved(quarters.reshape(-1, QUARTERS)).reshape(*quarters.shape[:-1], CELLS**2)


def _halved(samples: Samples) -> Samples:
    return cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Overlaps:
    """A row for each window and each mask that may reach into it, in the order of the windows.

    `reach` is the squared reach of each cell's centre into the mask's shape. `nearest` is that of
    the nearest point of any pixel that is sampled for each quarter.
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
        corner = windows[window, :2, None] - centre
        slack = extent / (4 * QUARTERS) + layout.slack[:, None]
        reach = _on_grid(squared_reach(corner + extent * _CELL_CENTRES, straight, radius))
        nearest = _on_grid(
            squared_reach(corner + extent * _QUARTER_CENTRES, straight + slack, radius)
        )
        return cls(window, mask, window == mask, reach, nearest)

    def by_window(self, combine: np.ufunc, rows: Samples) -> Samples:
        """One row per window. A loop over the few overlaps is quicker than `reduceat`."""
        combined = rows[self.own]
        others = np.flatnonzero(~self.own)
        for window, row in zip(self.window[others].tolist(), others.tolist(), strict=True):
            combine(combined[window], rows[row], out=combined[window])
        return combined


def _on_grid(axes: Floats) -> Floats:
    """From values along x and y, to their sums at each point of a grid."""
    single = axes.astype(np.float32)
    return (single[:, 1, :, None] + single[:, 0, None]).reshape(len(axes), -1)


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
