"""Adds a fitted temporal rule to a calibration, and says what it does on shots held out."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from tqdm import tqdm

from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.pooling import pool
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.core.regions import Regions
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


def unfitted(search: Search) -> Search:
    """With the rule that a fit starts from."""
    if search.calibration.rule != "joint":
        raise CalibrationError("a temporal rule can be fitted only under the joint rule")
    start = unfitted_rule(TARGETS[search.kind].stakes)
    return Search(search.kind, search.ensemble, replace(search.calibration, temporal=start))


def follow(labelled: Sequence[LabelledPhoto], search: Search) -> list[list[Example]]:
    """The labelled frames of each shot."""
    progress = tqdm(shots_of(labelled), "following", leave=False, disable=None, unit=" shots")
    return [examples_in(shot, search) for shot in progress]


def fit_video(shots: Sequence[Sequence[Example]], search: Search) -> Fitted:
    """`shots` were followed by `search`, which is `unfitted`."""
    start, stakes = search.temporal_rule, TARGETS[search.kind].stakes
    kept_back = [e for shot in shots[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY] for e in shot]
    rest = [e for n, shot in enumerate(shots, 1) if n % HELD_OUT_EVERY for e in shot]
    rules = {"unfitted": start, "fitted": fit_rule(rest, start, stakes)} if kept_back else {}
    held_out = {name: _exposure(kept_back, rule, search) for name, rule in rules.items()}
    fitted = fit_rule(rest + kept_back, start, stakes)
    return Fitted(replace(search.calibration, temporal=fitted), held_out)


def regions_in(example: Example, rule: TemporalRule, search: Search) -> Regions:
    if example.window is None:
        return Regions.of(example.moment)
    pooled = pool(example.window, rule, example.moment.size)
    return search.regions(example.moment, pooled.xyxy, pooled.evidence)


def _exposure(examples: Sequence[Example], rule: TemporalRule, search: Search) -> Exposure:
    covered = (covered_by(regions_in(e, rule, search), DEFAULT_COST_RATIO) for e in examples)
    return Exposure.of(zip((e.truth for e in examples), covered, strict=True), search.kind)
