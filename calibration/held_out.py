"""What a fit does on photos that it has not seen, beside what the shipped calibration does."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration, calibration_for
from anonymizer.analysis.search import Search
from anonymizer.core.boxes import Pixels
from anonymizer.core.regions import Kind
from anonymizer.errors import CalibrationError
from anonymizer.settings import DEFAULT_COST_RATIO, Rule
from anonymizer.targets.catalogue import TARGETS
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined
from calibration.exposure import Exposure, covered_by, regions_of
from calibration.fit import fit_calibration
from calibration.joint import fit_joint

FOLDS = 3


def compare(
    examined: Sequence[Examined], ensemble: Ensemble, rule: Rule, kind: Kind = Kind.FACE
) -> dict[str, Exposure]:
    """At the default cost ratio. A row is left out if too few photos, or none shipped, allow it."""

    def covered(
        photos: Sequence[Examined], calibration: Calibration
    ) -> Iterator[tuple[LabelledPhoto, Pixels]]:
        search = Search(kind, ensemble, calibration)
        for photo in photos:
            yield photo.truth, covered_by(regions_of(search, photo), DEFAULT_COST_RATIO)

    def held_out() -> Iterator[tuple[LabelledPhoto, Pixels]]:
        # In runs, because neighbours in a list are often frames of one scene.
        for start, end in pairwise(np.linspace(0, len(examined), FOLDS + 1).astype(int)):
            rest = [*examined[:start], *examined[end:]]
            yield from covered(examined[start:end], _fit_for_photos(rest, ensemble, rule))

    results = {}
    if len(examined) >= FOLDS:
        with suppress(CalibrationError):
            results["this fit, held out"] = Exposure.of(held_out(), kind)
    with suppress(CalibrationError):
        shipped = calibration_for(ensemble.detectors, None, TARGETS[kind].calibrations)
        results["shipped"] = Exposure.of(covered(examined, shipped), kind)
    return results


def _fit_for_photos(examined: Sequence[Examined], ensemble: Ensemble, rule: Rule) -> Calibration:
    paper = fit_calibration(lambda closely: examined, ensemble.detectors, "paper")
    if rule == "paper":
        return paper
    weights = fit_joint(examined, paper, ensemble.names, closely=True)
    return replace(paper, rule="joint", joint=[weights])
