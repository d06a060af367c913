"""Groups of neighbouring rows in a sorted table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anonymizer.core.boxes import Indices


def starts_of(*columns: NDArray[Any]) -> Indices:
    """The first row, and each at which any of the columns changes."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(starts)


def peaks_of(values: NDArray[Any], starts: Indices) -> Indices:
    """The first row of each group that has its greatest value."""
    greatest = np.maximum.reduceat(values, starts).repeat(np.diff(starts, append=len(values)))
    peaks = np.flatnonzero(values == greatest)
    return peaks[np.searchsorted(peaks, starts)]
