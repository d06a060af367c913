"""Fits the temporal rule so that the default decision costs the least.

A fit to the likelihood spends its few terms on sure faces, and at equal strays exposes more.
"""

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import minimize

from anonymizer.analysis.evidence.stakes import Stakes
from anonymizer.analysis.tracking.pooling import pool, pool_lift
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.boxes import Flags, Floats
from anonymizer.errors import CalibrationError
from anonymizer.settings import DEFAULT_COST_RATIO
from calibration.joint import label_candidates
from calibration.video.examples import Example

FOLLOWED_DEPTH = 3.5  # How far below the default decision a sighting is still worth following.

# Labelled footage has few faces that flash by or turn away, and a labelling model misses those
# that it has. So the fit may make the rule hold a face for longer than this, but not for less.
BOUNDS = {
    "agreement_gain": (0, 1),
    "company_gain": (0, 2),
    "agreement_s": (0.2, 2),
    "lone_penalty": (0, 2.2),
    "hold_fade_per_s": (2, 20),
    "bridge_fade_per_s": (0, 4),
    "most_vouched": (3.5, 8),
}
COST_BOUNDS = (-4, 8)
SMOOTHNESS, SHRINKAGE = 20.0, 3.0  # Pull rare sizes to their neighbours, and all towards 0.
# Against a stray on a filmed photo, where many are faces that nobody labelled. A miss also takes
# the cost ratio and the stake.
MISS_COST, REAL_STRAY_COST = 12.0, 30.0


def unfitted_rule(stakes: Stakes) -> TemporalRule:
    """One whose floors suit the stakes. Floors decide what is followed, so they come first."""
    floors = [-math.log(DEFAULT_COST_RATIO * stake) - FOLLOWED_DEPTH for stake in stakes.in_video]
    return TemporalRule(
        sizes_px=tuple(stakes.sizes_px),
        floors=tuple(round(floor, 2) for floor in floors),
        agreement_costs=(0,) * len(floors),
    )


def fit_rule(examples: Sequence[Example], start: TemporalRule, stakes: Stakes) -> TemporalRule:
    """`examples` were followed under the floors of `start`."""
    labelled = [_labelled(e, e.window, start) for e in examples if e.window]
    stray_costs = [1 if e.truth.frame is None else REAL_STRAY_COST for e in examples if e.window]
    is_face = np.concatenate([np.zeros(0, bool), *(labels for _, labels in labelled)])
    if is_face.all() or not is_face.any():
        raise CalibrationError("the footage needs both faces and false candidates to learn from")
    window = _side_by_side([window for window, _ in labelled])
    floors = start.floor_for(window.places[0])
    log_ratios = math.log(DEFAULT_COST_RATIO) + stakes.logs(window.places[0], still=False)
    of_strays = np.repeat(stray_costs, [len(labels) for _, labels in labelled])
    error_costs = np.where(is_face, MISS_COST * np.exp(log_ratios), of_strays)

    def rule_of(values: Floats) -> TemporalRule:
        terms, costs = values[: len(BOUNDS)].tolist(), values[len(BOUNDS) :].tolist()
        return replace(start, **dict(zip(BOUNDS, terms, strict=True)), agreement_costs=tuple(costs))

    def loss(values: Floats) -> float:
        margins = floors + pool_lift(window, rule_of(values)) + log_ratios
        misfit = error_costs @ np.logaddexp(0, np.where(is_face, -margins, margins))
        costs = values[len(BOUNDS) :]
        return float(misfit + SMOOTHNESS * (np.diff(costs) ** 2).sum() + SHRINKAGE * costs @ costs)

    guess = [*(getattr(start, name) for name in BOUNDS), *start.agreement_costs]
    bounds = [*BOUNDS.values(), *[COST_BOUNDS] * len(start.sizes_px)]
    best = minimize(
        loss, guess, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3, "ftol": 1e-5}
    )
    return rule_of(best.x.round(2))


def _labelled(example: Example, window: Window, rule: TemporalRule) -> tuple[Window, Flags]:
    """The tracks that are worth learning from, and which of them are faces."""
    pooled = pool(window, rule, example.moment.size)
    is_face, counts = label_candidates(pooled.xyxy, example.truth)
    columns = np.searchsorted(window.serials[0], pooled.serial[counts])
    return window.of_tracks(columns), is_face[counts]


def _side_by_side(windows: Sequence[Window]) -> Window:
    """All their tracks as one window. Short ones are padded with frames that nobody looked at."""
    frames = max(len(window.lifts) for window in windows)

    def padded(window: Window, name: str) -> NDArray[Any]:
        array = getattr(window, name)
        if name in ("serials", "places", "company", "sides"):
            return array
        widths = [(0, frames - len(array))] + [(0, 0)] * (array.ndim - 1)
        return np.pad(array, widths, "constant" if name in ("lifts", "looks") else "edge")

    names = [field.name for field in fields(Window)]
    return Window(*(np.concatenate([padded(w, name) for w in windows], axis=1) for name in names))
