"""Faces: what finds them, what is at stake, and the ellipse that hides one."""

from typing import NamedTuple

import numpy as np

from anonymizer.analysis.evidence.stakes import Stakes
from anonymizer.core.boxes import Floats, around, centres, extents, sizes
from anonymizer.core.masks import Shape
from anonymizer.core.regions import Kind, Moment
from anonymizer.targets.target import Target

MARGIN = 1.08  # A mask's size over its face's box.
FOREHEAD = 0.1  # Boxes stop short of the hairline, so a mask also rises by this share of the face.
HALF_SURE_EVIDENCE = 3.5
NARROWEST = 0.78  # Width over height. A narrow box is a profile, or a face partly hidden.
NEAR_EDGE, OVERHANG = 0.12, 0.5  # Shares of a face's size, and of its mask's.

# A face counts the same whatever its size, but a small one takes fewer pixels to cover. So the
# cost ratio is multiplied by these stakes, down to the size at which nobody can be recognised.
STAKES = Stakes(
    sizes_px=(12, 19, 32, 64, 160, 400),
    in_photos=(0.3, 5, 6, 5, 3, 1.3),
    in_video=(0.2, 3, 3.5, 2.8, 2, 1),  # A face has many frames in which to be seen.
)


class Padding(NamedTuple):
    """What each side of a mask gains: a share of the face's size, up to a number of pixels.

    Small and doubtful faces are located less well, and a box from one frame less well than the
    mean of several.
    """

    sure: float
    doubtful: float
    most_px: float


PHOTO_PADDING, STEADIED_PADDING = Padding(0.1, 1.2, 21), Padding(0.04, 0.8, 10)


def outline(faces: Floats, evidence: Floats, moment: Moment) -> Floats:
    """The box of the ellipse that hides each face."""
    padding, picture_size = PHOTO_PADDING if moment.still else STEADIED_PADDING, moment.size
    size = sizes(faces)[:, None]
    extent = np.maximum(extents(faces), NARROWEST * size) * MARGIN
    sureness = 1 / (1 + np.exp(HALF_SURE_EVIDENCE - evidence[:, None]))
    share = padding.doubtful + sureness * (padding.sure - padding.doubtful)
    extent += 2 * np.minimum(share * size, padding.most_px)
    masks = around(centres(faces), extent) - size * (0, FOREHEAD, 0, 0)

    # A face that the edge may have cut gets a mask that is still wide where it meets the edge.
    gaps = np.hstack([faces[:, :2], picture_size - faces[:, 2:]])
    nearness = (1 - gaps / (NEAR_EDGE * size)).clip(0, 1)
    overhang = np.hstack([-masks[:, :2], masks[:, 2:] - picture_size])
    wanted = OVERHANG * np.tile(np.minimum(extents(masks), picture_size), 2)
    return masks + nearness * (wanted - overhang).clip(0) * (-1, -1, 1, 1)


FACES = Target(
    name="faces",
    kind=Kind.FACE,
    detectors=None,
    calibrations=("default", "classic", "thorough"),
    stakes=STAKES,
    shape=Shape.ELLIPSE,
    outline=outline,
)
