"""The geometry of masks, shared by covering and by evaluation."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from anonymizer.core.boxes import Floats, Indices, around, centres, extents, sizes

MARGIN = 1.08  # A mask's size over its face's box.
FOREHEAD = 0.1  # Boxes stop short of the hairline, so a mask also rises by this share of the face.
HALF_SURE_EVIDENCE = 3.5
NARROWEST = 0.78  # Width over height. A narrow box is a profile, or a face partly hidden.
NEAR_EDGE, OVERHANG = 0.12, 0.5  # Shares of a face's size, and of its mask's.
FEATHER = 0.16  # The soft rim outside a mask, as a share of its shorter side.
CACHED_UP_TO_PIXELS = 100 * 100


class Padding(NamedTuple):
    """What each side of a mask gains: a share of the face's size, up to a number of pixels.

    Small and doubtful faces are located less well, and a box from one frame less well than the
    mean of several.
    """

    sure: float
    doubtful: float
    most_px: float


PHOTO_PADDING, STEADIED_PADDING = Padding(0.1, 0.5, 14), Padding(0.04, 0.5, 6)


def mask_around(
    faces: Floats,
    evidence: ArrayLike,
    picture_size: tuple[int, int],
    padding: Padding = PHOTO_PADDING,
) -> Floats:
    """The box of the ellipse that hides each face."""
    size = sizes(faces)[:, None]
    extent = np.maximum(extents(faces), NARROWEST * size) * MARGIN
    sureness = 1 / (1 + np.exp(HALF_SURE_EVIDENCE - np.reshape(evidence, (-1, 1))))
    share = padding.doubtful + sureness * (padding.sure - padding.doubtful)
    extent += 2 * np.minimum(share * size, padding.most_px)
    masks = around(centres(faces), extent) - size * (0, FOREHEAD, 0, 0)

    # A face that the edge may have cut gets a mask that is still wide where it meets the edge.
    gaps = np.hstack([faces[:, :2], picture_size - faces[:, 2:]])
    nearness = (1 - gaps / (NEAR_EDGE * size)).clip(0, 1)
    overhang = np.hstack([-masks[:, :2], masks[:, 2:] - picture_size])
    wanted = OVERHANG * np.tile(np.minimum(extents(masks), picture_size), 2)
    return masks + nearness * (wanted - overhang).clip(0) * (-1, -1, 1, 1)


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
