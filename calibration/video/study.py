"""Adds a fitted temporal rule to a calibration, and says what it does on shots held out."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from tqdm import tqdm

from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.pooling import pool
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.core.regions import Kind, Regions
from anonymizer.errors import CalibrationError
from anonymizer.settings import DEFAULT_COST_RATIO
from anonymizer.targets.catalogue import TARGETS
from calibration.datasets.photo import LabelledPhoto
from calibration.exposure import Exposure, covered_by
from calibration.video.examples import Example, examples_in
from calibration.video.fit import fit_rule, unfitted_rule
from calibration.video.shots import shots_of

HELD_OUT_EVERY = 4


class Fitted(NamedTuple):
    """`held_out` is by rule, on shots that the fitted one had not seen."""

    calibration: Calibration
    held_out: dict[str, Exposure]


def fit_video(labelled: Sequence[LabelledPhoto], search: Search) -> Fitted:
    if search.calibration.rule != "joint":
        raise CalibrationError("a temporal rule can be fitted only under the joint rule")
    start = unfitted_rule(TARGETS[search.kind].stakes)
    search = Search(search.kind, search.ensemble, replace(search.calibration, temporal=start))
    progress = tqdm(shots_of(labelled), "following", leave=False, disable=None, unit=" shots")
    shots = [examples_in(shot, search) for shot in progress]

    kept_back = [e for shot in shots[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY] for e in shot]
    rest = [e for n, shot in enumerate(shots, 1) if n % HELD_OUT_EVERY for e in shot]
    rules = {"unfitted": start, "fitted": fit_rule(rest, start)} if kept_back else {}
    held_out = {name: _exposure(kept_back, rule, search.kind) for name, rule in rules.items()}
    return Fitted(replace(search.calibration, temporal=fit_rule(rest + kept_back, start)), held_out)


def _exposure(examples: Sequence[Example], rule: TemporalRule, kind: Kind) -> Exposure:
    def regions(example: Example) -> Regions:
        if example.window is None:
            return Regions.of(example.moment)
        pooled = pool(example.window, rule, example.moment.size)
        return Regions.of(example.moment, pooled.xyxy, pooled.evidence, kind=kind)

    pictures = ((e.truth, covered_by(regions(e), DEFAULT_COST_RATIO)) for e in examples)
    return Exposure.of(pictures, kind)
