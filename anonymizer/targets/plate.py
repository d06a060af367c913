"""Number plates: what finds them, what is at stake, and the rounded rectangle that hides one."""

import numpy as np

from anonymizer.analysis.evidence.stakes import Stakes
from anonymizer.core.boxes import Floats, around, centres, extents, sizes
from anonymizer.core.masks import Shape
from anonymizer.core.regions import Kind, Moment
from anonymizer.targets.target import Target

# What each side of a mask gains, as a share of the plate's width and height, and then in pixels.
SURE_PADDING, DOUBTFUL_PADDING, PADDING_PX = np.array([0.09, 0.18]), np.array([0.28, 0.4]), 1.5
HALF_SURE_EVIDENCE = 3.5
NEAR_EDGE, OVERHANG = 0.15, 0.3  # Shares of a plate's size, and of its mask's shorter side.

# Nobody can read a plate under about 20 px wide, and a large stray spoils more of the picture.
STAKES = Stakes(
    sizes_px=(12, 20, 32, 128, 400), in_photos=(0.2, 1.4, 4, 4.4, 2.5), in_video=(0.4, 2, 5, 4, 1.2)
)


def outline(plates: Floats, evidence: Floats, moment: Moment) -> Floats:
    """The box of the rounded rectangle that hides each plate."""
    sureness = 1 / (1 + np.exp(HALF_SURE_EVIDENCE - evidence[:, None]))
    padding = DOUBTFUL_PADDING + sureness * (SURE_PADDING - DOUBTFUL_PADDING)
    masks = around(centres(plates), extents(plates) * (1 + 2 * padding) + 2 * PADDING_PX)

    # A plate that the edge may have cut is covered up to it, with the round corners beyond it.
    gaps = np.hstack([plates[:, :2], moment.size - plates[:, 2:]])
    nearness = (2 - 2 * gaps / (NEAR_EDGE * sizes(plates)[:, None])).clip(0, 1)
    overhang = np.hstack([-masks[:, :2], masks[:, 2:] - moment.size])
    wanted = OVERHANG * extents(masks).min(axis=1, keepdims=True)
    return masks + nearness * (wanted - overhang).clip(0) * (-1, -1, 1, 1)


PLATES = Target(
    name="plates",
    kind=Kind.PLATE,
    detectors="plates",
    calibrations=("plates",),
    stakes=STAKES,
    shape=Shape.ROUNDED_RECTANGLE,
    outline=outline,
)
