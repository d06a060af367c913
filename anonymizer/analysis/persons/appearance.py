"""A person's look: a few mean colours of head and chest. It names nobody, and is never stored."""

import numpy as np

from anonymizer.core.boxes import Floats, centres, holds, sizes
from anonymizer.core.canvas import Canvas

# Bands from the hair down: how far below the face's middle, and how wide, in face sizes.
BANDS = np.array(
    [(-0.45, 0.6), (-0.15, 0.7), (0.2, 0.7), (0.9, 1.2), (1.25, 1.5), (1.6, 1.5), (2, 1.5)]
)
CHEST = slice(3, None)  # Of the bands.
CELLS, SAMPLES, BAND_HEIGHT = 4, 3, 0.3  # Cells across a band, and samples each way in a cell.
LEAST_SHARED_CELLS = 4


def _sample_offsets() -> Floats:
    """`(bands, cells, samples, 2)`, in face sizes from the face's middle."""
    count = CELLS * SAMPLES
    across = ((np.arange(count) + 0.5) / count - 0.5).reshape(CELLS, SAMPLES, 1)
    down = ((np.arange(SAMPLES) + 0.5) / SAMPLES - 0.5) * BAND_HEIGHT
    depth, width = BANDS.T[..., None, None, None]
    offsets = np.stack(np.broadcast_arrays(across * width, depth + down), axis=-1)
    return offsets.reshape(len(BANDS), CELLS, -1, 2).astype(np.float32)


_OFFSETS = _sample_offsets()


def looks_of(canvas: Canvas, faces: Floats) -> Floats:
    """RGB in 0..1, `(faces, bands, cells, 3)`. Cells outside the picture are NaN."""
    size = np.array([canvas.width, canvas.height], np.float32)
    middles = np.float32(centres(faces) / size)
    scales = np.float32(sizes(faces)[:, None] / size)
    places = middles[:, None, None, None] + scales[:, None, None, None] * _OFFSETS
    means = []
    for plane in canvas.planes:
        rows, columns = plane.shape[:2]
        x = (places[..., 0] * columns).astype(np.intp).clip(0, columns - 1)
        y = (places[..., 1] * rows).astype(np.intp).clip(0, rows - 1)
        means.append(plane[y, x].mean(axis=-2, dtype=np.float32))
    looks = canvas.coding.to_rgb(np.concatenate(means, axis=-1))
    looks[~holds(np.array([0, 0, 1, 1]), places[..., SAMPLES**2 // 2, :])] = np.nan
    return looks


def difference(first: Floats, second: Floats, bands: slice = slice(None)) -> Floats:
    """The mean distance between the cells that two looks share; infinite if they share too few."""
    distances = np.linalg.norm((first - second)[..., bands, :, :], axis=-1)
    shared = np.isfinite(distances).sum(axis=(-1, -2))
    mean = np.nansum(distances, axis=(-1, -2)) / np.maximum(shared, 1)
    return np.where(shared >= LEAST_SHARED_CELLS, mean, np.inf)


def blended(old: Floats, new: Floats, share: float) -> Floats:
    mixed = old + share * (new - old)
    return np.where(np.isnan(mixed), np.fmax(old, new), mixed)
