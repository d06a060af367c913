"""What a window of sightings says of the frame being decided: how strongly, and where."""

from dataclasses import dataclass

import numpy as np

from anonymizer.analysis.tracking.association import overlaps
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.boxes import Flags, Floats, around, centres, enclosing, extents, intersection
from anonymizer.core.columns import Columns, Integers

LEAST_LIFT = 0.5  # Fainter tracks are left out of the result.
STRONGEST_LIFT = 13.0  # So that no mask outlasts its face for long.
STEADY_S = 0.2
DRIFT_PER_S, MOST_DRIFT = 0.15, 0.2  # Growth of an unseen face's box, as a share of its size.
CORE = 0.85  # Of a frame's own sighting, which its steadied box must hold.


@dataclass(frozen=True)
class Pooled(Columns):
    """The tracks that a frame may show. One that is `crossing` another may be mistaken for it."""

    serial: Integers
    xyxy: Floats
    evidence: Floats
    conflict: Floats
    seen: Flags
    crossing: Flags


NOTHING = Pooled(
    np.zeros(0, np.int32), np.zeros((0, 4)), *np.zeros((2, 0)), *np.zeros((2, 0), bool)
)


def pool(window: Window, rule: TemporalRule, picture_size: tuple[int, int]) -> Pooled:
    lift = pool_lift(window, rule)
    shown = np.flatnonzero((lift > LEAST_LIFT) & (window.lifts > 0).any(axis=0))
    if not len(shown):
        return NOTHING
    window, lift = window.of_tracks(shown), lift[shown]
    xyxy, seen = pool_boxes(window, lift), window.either_side(window.lifts).any(axis=0)
    redundant, crossing = overlaps(xyxy, lift, seen)
    in_view = intersection(xyxy, np.array([0, 0, *picture_size], float)) > 0
    evidence, conflict = (
        lift + rule.floor_for(xyxy),
        window.either_side(window.conflicts).max(axis=0),
    )
    return Pooled(window.serials[0], xyxy, evidence, conflict, seen, crossing)[in_view & ~redundant]


def pool_lift(window: Window, rule: TemporalRule) -> Floats:
    """The strongest of three arguments for a face, each discounting sightings by their age.

    Sightings that agree add up (Dempster's rule, tempered because frames are far from
    independent), the more so among other faces. A strong one holds for a moment by itself. Two on
    either side bridge a gap, and the stronger vouches for the weaker, which keeps a face covered
    as it turns away.
    """
    # The examined frames on either side speak for those between them as if they were them.
    last_s, next_s = window.either_side(window.ages_s)
    ages_s = window.ages_s - np.minimum(np.maximum(window.ages_s, last_s), next_s)
    lifts, distance_s = window.lifts, _distance_s(ages_s, window.clarity)

    weights = np.exp(-distance_s / rule.agreement_s) * window.clarity * window.looks
    total = weights.sum(axis=0)
    own = np.maximum(window.either_side(window.looks).max(axis=0), 1)
    others_share = 1 - own / np.maximum(total, own)
    mean = (weights * lifts).sum(axis=0) / total
    gain = rule.agreement_gain * mean - rule.agreement_cost_for(window.places[0])
    gain += rule.company_gain * window.company[0] * np.minimum(mean, 1)
    agreed = mean + others_share * gain

    alone = np.minimum(lifts, STRONGEST_LIFT) - rule.lone_penalty * others_share
    held = (alone - rule.hold_fade_per_s * distance_s).max(axis=0)

    faded = np.where(lifts > 0, alone - rule.bridge_fade_per_s * distance_s, -np.inf)
    before = faded.max(axis=0, where=ages_s <= 0, initial=-np.inf)
    after = faded.max(axis=0, where=ages_s >= 0, initial=-np.inf)
    bridged = np.minimum(np.maximum(before, after), np.minimum(before, after) + rule.most_vouched)
    return np.asarray(np.maximum(agreed, np.maximum(held, bridged)))


def _distance_s(ages_s: Floats, clarity: Floats) -> Floats:
    """How far each frame is from now, by a clock that all but stops while the edge hides a face."""
    steps_s = (ages_s[1:] - ages_s[:-1]) * np.minimum(clarity[1:], clarity[:-1])
    clock_s = np.zeros(ages_s.shape)
    steps_s.cumsum(axis=0, out=clock_s[1:])
    now = np.abs(ages_s).argmin(axis=0)
    return np.asarray(np.abs(clock_s - clock_s[now, np.arange(len(now))]))


def pool_boxes(window: Window, lift: Floats) -> Floats:
    """Steady boxes that still hold each face as the nearest frames show it.

    `lift` is that of `pool_lift`. Every track must have been seen at least once.
    """
    steady = _mean_boxes(window)
    boxes, travel, lifts = map(window.either_side, (window.boxes, window.travel, window.lifts))
    own = around(centres(boxes) - travel, CORE * extents(boxes))
    own = np.where((lifts > lift / 2)[..., None], own, steady)
    return enclosing(np.concatenate([steady[None], own]))


def _mean_boxes(window: Window) -> Floats:
    """The mean of the nearest sightings, each first carried along the motion."""
    distance_s = np.where(window.lifts > 0, np.abs(window.ages_s), np.inf)
    unseen_s = distance_s.min(axis=0)
    weights = window.lifts * np.exp((unseen_s - distance_s) / (STEADY_S + unseen_s))
    weights /= weights.sum(axis=0)
    mean = np.einsum("ft,ftc->tc", weights, window.boxes)
    centre = centres(mean) - np.einsum("ft,ftc->tc", weights, window.travel)
    growth = 1 + np.minimum(DRIFT_PER_S * unseen_s, MOST_DRIFT)
    return around(centre, extents(mean) * growth[:, None])
