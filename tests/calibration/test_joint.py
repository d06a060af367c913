from pathlib import Path

import numpy as np
from msgspec.structs import replace

from anonymizer.analysis.evidence.calibration import Calibration, ScoreTable
from anonymizer.analysis.evidence.fusion import Fusion
from anonymizer.core.boxes import Boxes
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined
from calibration.joint import fit_joint

TABLE = ScoreTable({}, [-4, 4], [(0.97, 0.02, 0.01), (0.02, 0.97, 0.01)], (0.98, 0.01, 0.01))
PAPER = Calibration(rule="paper", fitted_on="", detectors={"a": TABLE})
BOXES = np.array([[x, 9 * x, x + 48, 9 * x + 48] for x in range(0, 600, 60)])
SCORES = np.linspace(-4, 4, len(BOXES))


def evidence_after(photos, **changes):
    """Of candidates with rising scores, once fitted on photos where the scores are log odds."""
    rng, found = np.random.default_rng(0), {"a": Boxes.of(BOXES, SCORES)}
    faces = (BOXES[rng.logistic(size=len(BOXES)) < SCORES] for _ in range(photos))
    examined = [Examined(LabelledPhoto.from_boxes(Path(), xyxy), (1, 1), found) for xyxy in faces]
    weights = replace(fit_joint(examined, PAPER, ["a"], closely=True), **changes)
    seen = Fusion(replace(PAPER, rule="joint", joint=[weights]), ["a"])(found)
    return seen.evidence[np.argsort(seen.xyxy[:, 0])]


def test_a_fit_on_many_photos_gives_the_true_odds():
    np.testing.assert_allclose(evidence_after(400), SCORES, atol=0.5)


def test_ignorance_speaks_for_a_faint_candidate_and_the_more_the_fewer_the_photos():
    few, many = (evidence_after(n)[0] - evidence_after(n, covariances=[])[0] for n in (3, 400))
    assert few > 2 * many > 0
