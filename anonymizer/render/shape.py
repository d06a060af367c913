"""The geometry of masks, shared by covering and by evaluation."""

from functools import lru_cache

import numpy as np

from anonymizer.core.boxes import Floats, Indices

FEATHER = 0.16  # The soft rim outside a mask, as a share of its shorter side.
CACHED_UP_TO_PIXELS = 100 * 100


def rims_px(mask_extents: Indices) -> Indices:
    return np.maximum((FEATHER * mask_extents.min(axis=1)).round(), 1).astype(np.intp)


def stencil(width: int, height: int, rim: int) -> tuple[Floats, Floats]:
    """Weights of the cover and of the picture, for an ellipse with a soft rim outside it.

    The picture's weight is exactly 0 in every pixel that the ellipse reaches.
    """
    draw = _cached_stencil if width * height <= CACHED_UP_TO_PIXELS else _stencil
    return draw(width, height, rim)


def _stencil(width: int, height: int, rim: int) -> tuple[Floats, Floats]:
    def squared_reach(length: int) -> Floats:
        """From the outside to the middle; the other half mirrors it."""
        steps = np.arange(-rim, (length + 1) // 2, dtype=np.float32)
        nearest_edge = np.maximum((length - 2) / 2 - steps, 0)
        return np.asarray(np.square(nearest_edge * 2 / length))

    reach = squared_reach(height)[:, None] + (squared_reach(width) - 1)
    if rim:
        reach /= (1 + 2 * rim / max(width, height)) ** 2 - 1
        picture = np.clip(reach, 0, 1, out=reach)
        picture *= picture * (3 - 2 * picture)
    else:
        picture = (reach > 0).astype(np.float32)
    picture = np.hstack([picture, picture[:, : width // 2 + rim][:, ::-1]])
    picture = np.vstack([picture, picture[: height // 2 + rim][::-1]])
    return 1 - picture, picture


_cached_stencil = lru_cache(maxsize=1024)(_stencil)
