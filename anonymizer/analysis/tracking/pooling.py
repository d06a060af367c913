"""What a window of sightings says of one frame in it.

Arrays are `(frames, tracks)`. `ages_s` is each frame's time minus that of the frame being decided.
A lift is a sighting's evidence above the level at which sightings are dropped; 0 means unseen.
"""

import numpy as np

from anonymizer.core.boxes import Flags, Floats, areas, around, centres, extents, intersection

AGREEMENT_S, AGREEMENT_GAIN = 0.7, 0.5
LONE_PENALTY = 2.2
HOLD_FADE_PER_S, BRIDGE_FADE_PER_S, STRONGEST_LIFT = 20.0, 4.0, 13.0
MOST_VOUCHED = 3.5
CLARITY_POWER, LEAST_CLARITY = 3, 0.1
STEADY_S = 0.2
DRIFT_PER_S, MOST_DRIFT = 0.15, 0.2  # Growth of an unseen face's box, as a share of its size.


def pool_lift(lifts: Floats, ages_s: Floats, clarity: Floats, examined: Flags) -> Floats:
    """The strongest of three arguments for a face, each discounting sightings by their age.

    Sightings that agree add up (Dempster's rule, tempered because frames are far from
    independent). A strong one holds for a moment by itself. Two on either side bridge a gap,
    and the stronger vouches for the weaker, which keeps a face covered as it turns away.

    `clarity` is near 0 where the picture's edge hid the face. Such frames say little against it,
    and its sightings barely age during them. Where a track was not `examined`, they say nothing.
    """
    steps_s = np.diff(ages_s, axis=0) * np.minimum(clarity[1:], clarity[:-1])
    clock_s = np.vstack([np.zeros(lifts.shape[1]), steps_s.cumsum(axis=0)])
    distance = np.abs(clock_s - np.take_along_axis(clock_s, np.abs(ages_s).argmin(0)[None], 0))
    weights = np.exp(-distance / AGREEMENT_S) * clarity * examined
    total = weights.sum(axis=0)
    others_share = 1 - 1 / np.maximum(total, 1)
    agreed = (weights * lifts).sum(axis=0) / total * (1 + AGREEMENT_GAIN * others_share)

    alone = np.minimum(lifts, STRONGEST_LIFT) - LONE_PENALTY * others_share
    held = (alone - HOLD_FADE_PER_S * distance).max(axis=0)
    faded = np.where(lifts > 0, alone - BRIDGE_FADE_PER_S * distance, -np.inf)
    before, after = (
        faded.max(0, where=side, initial=-np.inf) for side in (ages_s <= 0, ages_s >= 0)
    )
    bridged = np.minimum(np.maximum(before, after), np.minimum(before, after) + MOST_VOUCHED)
    return np.asarray(np.maximum(agreed, np.maximum(held, bridged)))


def clarity_of(xyxy: Floats, picture_size: tuple[int, int]) -> Floats:
    """How fair a chance the detectors had of faces in these places."""
    in_view = intersection(xyxy, np.array([0, 0, *picture_size])) / areas(xyxy)
    return np.maximum(in_view**CLARITY_POWER, LEAST_CLARITY)


def pool_boxes(boxes: Floats, lifts: Floats, travel: Floats, ages_s: Floats) -> Floats:
    """Steady boxes: the mean of the nearest sightings, each first carried along the motion.

    `travel` is how far each track has moved since the frame being decided. Every track must have
    been seen at least once.
    """
    distance = np.where(lifts > 0, np.abs(ages_s)[:, None], np.inf)
    unseen_s = distance.min(axis=0)
    weights = lifts * np.exp((unseen_s - distance) / (STEADY_S + unseen_s))
    weights /= weights.sum(axis=0)
    mean = np.einsum("ft,ftc->tc", weights, boxes)
    centre = centres(mean) - np.einsum("ft,ftc->tc", weights, travel)
    growth = 1 + np.minimum(DRIFT_PER_S * unseen_s, MOST_DRIFT)
    return around(centre, extents(mean) * growth[:, None])
