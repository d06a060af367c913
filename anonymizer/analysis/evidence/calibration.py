"""The calibration file: pre-fitted tables that turn detectors' scores into masses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from anonymizer.analysis.detectors.base import PACKAGE_DATA, Detector
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.core.atomic import write_whole
from anonymizer.core.boxes import Floats
from anonymizer.core.stored import read_document
from anonymizer.errors import CalibrationError
from anonymizer.settings import Rule

FORMAT, VERSION = "anonymizer-calibration", 1

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1e3)]
Mass = tuple[Share, Share, Annotated[float, Meta(gt=0, le=1)]]


class ScoreTable(Struct, frozen=True):
    """One detector's masses: inside a box at each of the rising `scores`, and in no box."""

    settings: dict[str, str | float]
    scores: Annotated[list[float], Meta(min_length=1)]
    masses: list[Mass]
    no_box: Mass

    def __post_init__(self) -> None:
        if len(self.masses) != len(self.scores) or (np.diff(self.scores) <= 0).any():
            raise ValueError("scores must rise, with one mass each")
        if not np.allclose(np.sum([*self.masses, self.no_box], axis=1), 1, atol=1e-4):
            raise ValueError("every mass must sum to 1")


class JointWeights(Struct, frozen=True):
    """How far to trust each of a set of detectors, at each of the face sizes in `sizes_px`.

    A detector that fires adds `bonus`, plus `gain` times its evidence above its table's lowest,
    to `prior`. One that is silent adds nothing, so it cannot veto another. `company`
    weighs the likely faces of the same size nearby. `covariances` say, for each size, how unsure
    the fit was of all these. Pictures that are examined `closely` have weights of their own.
    """

    detectors: list[str]
    closely: bool = field(name="still")
    sizes_px: Annotated[list[Annotated[float, Meta(gt=0)]], Meta(min_length=1)]
    prior: list[Annotated[float, Meta(ge=-1e3, le=1e3)]]
    company: list[Weight]
    bonus: list[list[Weight]]
    gain: list[list[Weight]]
    covariances: list[list[list[Annotated[float, Meta(ge=-1e6, le=1e6)]]]] = []

    def __post_init__(self) -> None:
        rows = [self.prior, self.company, *self.bonus, *self.gain]
        if (
            {len(self.bonus), len(self.gain)} != {len(self.detectors)}
            or {len(row) for row in rows} != {len(self.sizes_px)}
            or (np.diff(self.sizes_px) <= 0).any()
        ):
            raise ValueError("joint weights need rising sizes, and a value per detector and size")
        if self.covariances and np.shape(self.covariances) != (len(self.prior), *[len(rows)] * 2):
            raise ValueError("joint weights need a square of covariances for each size")

    @property
    def predates_ignorance(self) -> bool:
        """Fitted by 0.2, and so owed the stakes and candidates that it had then."""
        return not self.covariances


class Calibration(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    rule: Rule
    fitted_on: str
    detectors: Annotated[dict[str, ScoreTable], Meta(min_length=1)]
    joint: list[JointWeights] = []
    temporal: TemporalRule | None = None
    caution: Weight = 0
    """Added to the joint rule's evidence, for a preset that is meant to miss the least."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls, FORMAT, VERSION, CalibrationError)

    def save(self, path: Path) -> None:
        write_whole(path, msgspec.json.encode(self) + b"\n")

    def weights_for(self, names: Sequence[str], *, closely: bool) -> JointWeights | None:
        return next(
            (w for w in self.joint if (set(w.detectors), w.closely) == (set(names), closely)), None
        )

    def mismatch(self, detectors: Sequence[Detector]) -> str | None:
        """Why this calibration does not hold for the detectors, or None if it does."""
        names = [detector.name for detector in detectors]
        is_weighed = all(self.weights_for(names, closely=closely) for closely in (True, False))
        if set(names) - set(self.detectors) or (self.rule == "joint" and not is_weighed):
            return f"it was fitted for {','.join(self.detectors)}, not for {','.join(names)}"
        for detector in detectors:
            fitted, now = self.detectors[detector.name].settings, detector.settings
            for key in sorted({*fitted, *now}):
                if fitted.get(key) != now.get(key):
                    return (
                        f"it was fitted for {detector.name} with {key} = {fitted.get(key)}, "
                        f"but that is now {now.get(key)}"
                    )
        return None


def calibration_for(
    detectors: Sequence[Detector], path: Path | None, shipped: Sequence[str]
) -> Calibration:
    """The calibration at `path` or, without one, the first of `shipped` that holds."""
    names = ",".join(detector.name for detector in detectors)
    remedy = f"Fit one with `anonymize-lab fit --detectors {names}` and pass --calibration."
    if path:
        calibration = Calibration.load(path)
        if reason := calibration.mismatch(detectors):
            raise CalibrationError(f"{path}: {reason}. {remedy}")
        return calibration
    for preset in shipped:
        calibration = Calibration.load(PACKAGE_DATA / f"{preset}.json")
        if not calibration.mismatch(detectors):
            return calibration
    raise CalibrationError(f"no shipped calibration holds for {names}. {remedy}")


def size_basis(size_px: Floats, knots_px: Sequence[float]) -> Floats:
    """Weights `(n, knots)` that interpolate between the knots in log size, flat beyond them."""
    at, knots = np.log(np.maximum(size_px, 1)), np.log(knots_px)
    return np.column_stack([np.interp(at, knots, row) for row in np.eye(len(knots))])
