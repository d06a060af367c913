"""Fits a calibration: each detector's masses as in the paper, and perhaps joint weights too."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from anonymizer.analysis.detectors.base import Detector
from anonymizer.analysis.detectors.ensemble import PRESETS
from anonymizer.analysis.evidence.calibration import Calibration, Mass, ScoreTable
from anonymizer.analysis.evidence.fusion import paint_owners
from anonymizer.analysis.evidence.mass import no_box_mass
from anonymizer.core.boxes import Floats
from anonymizer.core.regions import Kind
from anonymizer.errors import CalibrationError
from anonymizer.settings import Rule
from calibration.detections import Examined
from calibration.joint import fit_joint
from calibration.logistic import calibrate

SAMPLES_PER_BOX = 10  # The paper's.
TABLE_ROWS, SCORE_LEVELS = 48, 400
MOST_FOR_SUBSETS = 7


def fit_calibration(
    examine: Callable[..., Sequence[Examined]],
    detectors: Sequence[Detector],
    rule: Rule | None = None,
    kind: Kind = Kind.FACE,
) -> Calibration:
    """Without a `rule`, the paper's detectors get the paper's, and any others the joint one.

    `examine(closely=...)` gives the photos as examined closely, or as a large video frame.
    """
    examined = examine(closely=True)
    tables = {detector.name: _fit_detector(examined, detector) for detector in detectors}
    labels = sum(len(photo.truth.ellipses) for photo in examined)
    fitted_on = f"{len(examined):,} photos with {labels:,} {kind.noun}s"
    calibration = Calibration(rule="paper", fitted_on=fitted_on, detectors=tables)
    if rule == "paper" or (rule is None and set(tables) <= set(PRESETS["classic"])):
        return calibration
    joint = [
        fit_joint(photos, calibration, names, closely=closely)
        for closely, photos in ((True, examined), (False, examine(closely=False)))
        for names in _usable_sets(detectors)
    ]
    return replace(calibration, rule="joint", joint=joint)


def _fit_detector(examined: Sequence[Examined], detector: Detector) -> ScoreTable:
    scores, face_shares, silent = [], [], np.zeros(2)
    for photo in examined:
        found = photo.found[detector.name]
        owner = paint_owners(found, photo.shape) + 1
        cells = (2 * owner + photo.truth.face_pixels(photo.shape)).ravel()
        counts = np.bincount(cells, minlength=2 * len(found) + 2).reshape(-1, 2)
        silent += counts[0]
        won = counts[1:].sum(axis=1)  # A box is judged only on the pixels that it speaks for.
        scores.append(found.scores[won > 0])
        face_shares.append(counts[1:, 1][won > 0] / won[won > 0])
    score, share = np.concatenate(scores), np.concatenate(face_shares)
    if not len(score):
        raise CalibrationError(
            f"{detector.name} found nothing in these photos, so cannot be fitted"
        )
    grid, masses = mass_table(score, share, SAMPLES_PER_BOX)
    rows = [_stored(mass) for mass in masses]
    return ScoreTable(dict(detector.settings), grid.tolist(), rows, _stored(no_box_mass(*silent)))


def mass_table(scores: Floats, face_shares: Floats, weight: float) -> tuple[Floats, Floats]:
    """Rising scores over the range seen, and the mass at each."""
    low, high = float(scores.min()), float(scores.max())
    step = (high - low) / SCORE_LEVELS or 1
    levels = low + np.round((scores.astype(float) - low) / step) * step  # Equal scores fit faster.
    grid = np.unique(np.linspace(low, high, TABLE_ROWS))
    labels = np.repeat([1, 0], len(scores))
    weights = weight * np.concatenate([face_shares, 1 - face_shares])
    return grid, calibrate(np.tile(levels, 2), labels, grid, weights)


def _stored(mass: Floats) -> Mass:
    ground, face, unknown = (float(f"{max(part, 1e-30):.6g}") for part in mass)
    return ground, face, unknown


def _usable_sets(detectors: Sequence[Detector]) -> Iterator[list[str]]:
    """The whole set, and of a small one every part that would find the same boxes by itself."""
    names = {detector.name for detector in detectors}
    smallest = 1 if len(detectors) <= MOST_FOR_SUBSETS else len(detectors)
    for count in range(len(detectors), smallest - 1, -1):
        for part in combinations(detectors, count):
            chosen = [detector.name for detector in part]
            if all(names & set(detector.follows) <= set(chosen) for detector in part):
                yield chosen
