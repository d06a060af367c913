import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration, ScoreTable, calibration_for
from anonymizer.analysis.evidence.fusion import Fusion, Sightings
from anonymizer.analysis.evidence.mass import combine, evidence_of, no_box_mass, should_cover
from anonymizer.core.boxes import Boxes, centres, containing
from anonymizer.errors import CalibrationError
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser
from tests.scenes import VECTORS

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("case", VECTORS["dempster"], ids=lambda case: case["name"])
def test_dempsters_rule_matches_the_reference(case):
    if case["mass"] is None:
        with pytest.raises(ValueError, match="total conflict"):
            combine(case["inputs"])
        return
    mass, conflict = combine(case["inputs"])
    assert [*mass, conflict] == pytest.approx([*case["mass"], case["conflict"]], abs=1e-9)


@pytest.mark.parametrize("case", VECTORS["decisions"])
def test_decisions_match_the_reference(case):
    evidence = evidence_of(case["mass"])
    assert {r: should_cover(evidence, float(r)) for r in case["covers"]} == case["covers"]


@pytest.mark.parametrize("case", VECTORS["no_box"])
def test_no_box_mass_matches_the_reference(case):
    assert no_box_mass(case["TN"], case["FN"]) == pytest.approx(case["mass"])


def random_scene(seed):
    """Three detectors whose scores index masses of rising evidence, and their boxes."""
    rng = np.random.default_rng(seed)
    tables, found = {}, {}
    for name in "abc":
        masses = rng.dirichlet([1, 1, 1], 5)
        masses = masses[np.argsort(evidence_of(masses))].tolist()
        tables[name] = ScoreTable({}, [0, 1, 2, 3, 4], masses, tuple(rng.dirichlet([9, 1, 1])))
        corners = rng.uniform(-3, 12, (rng.integers(5), 2))
        xyxy = np.hstack([corners, corners + rng.uniform(1, 9, corners.shape)])
        found[name] = Boxes.of(xyxy, rng.integers(5, size=len(xyxy)))
    return Calibration(rule="paper", fitted_on="", detectors=tables), found


def plain_dempster(calibration, found, x, y):
    masses = []
    for name, table in calibration.detectors.items():
        pairs = zip(found[name].xyxy, found[name].scores, strict=True)
        scores = [int(s) for (x1, y1, x2, y2), s in pairs if x1 <= x < x2 and y1 <= y < y2]
        masses.append(table.masses[max(scores)] if scores else table.no_box)
    return evidence_of(combine(masses)[0])


@given(seeds)
def test_the_fast_paths_equal_plain_per_pixel_dempster(seed):
    calibration, found = random_scene(seed)
    fusion = Fusion(calibration, "abc")
    plain = [
        [plain_dempster(calibration, found, x + 0.5, y + 0.5) for x in range(14)] for y in range(10)
    ]
    np.testing.assert_allclose(fusion.pixel_map(found, (10, 14)), plain, atol=1e-9)

    sightings = fusion(found)
    plain = [plain_dempster(calibration, found, x, y) for x, y in centres(sightings.xyxy)]
    np.testing.assert_allclose(sightings.evidence, plain, atol=1e-9)


@given(seeds)
def test_the_sweep_finds_exactly_the_points_in_each_box(seed):
    _, found = random_scene(seed)
    xyxy, points = found["a"].xyxy, np.random.default_rng(seed).uniform(0, 14, (20, 2))
    inside = ((xyxy[:, :2] <= points[:, None]) & (points[:, None] < xyxy[:, 2:])).all(axis=2)
    assert set(zip(*containing(points, xyxy), strict=True)) == set(
        zip(*inside.nonzero(), strict=True)
    )


@given(st.floats(10, 600), st.floats(-9, 9))
def test_under_the_joint_rule_firing_never_counts_against_a_face(size, score):
    names = ["fine", "coarse", "second-look"]
    fusion = Fusion(Calibration.load(PACKAGE_DATA / "default.json"), names)
    box = [0, 0, size, size]
    alone = dict.fromkeys(names, Boxes.of()) | {"coarse": Boxes.of(box, 1)}
    assert fusion(alone | {"fine": Boxes.of(box, score)}).evidence >= fusion(alone).evidence - 1e-9


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.update(version=2), "version 2"),
        (lambda file: file.update(format="other"), "its format is"),
        (lambda file: file["detectors"].pop("lbp"), "not for haar,lbp,hog"),
        (lambda file: file["detectors"]["hog"]["settings"].update(weights="0"), "weights = 0"),
        (lambda file: file["detectors"]["hog"]["masses"].pop(), "one mass each"),
        (lambda file: file["detectors"]["hog"].update(no_box=[1, 1, 1]), "sum to 1"),
        (lambda file: file["detectors"]["hog"].update(no_box=[1, 0, 0]), "no_box"),
    ],
)
def test_a_calibration_that_does_not_hold_is_refused(tmp_path, spoil, cause):
    file = json.loads((PACKAGE_DATA / "classic.json").read_text())
    spoil(file)
    (path := tmp_path / "mine.json").write_text(json.dumps(file))
    with pytest.raises(CalibrationError, match=f"mine.json.*{cause}"):
        calibration_for(Ensemble("classic").detectors, path, ())


def test_the_thorough_calibration_is_for_the_shipped_weights():
    thorough = Calibration.load(PACKAGE_DATA / "thorough.json")
    assert thorough.mismatch(Ensemble("default").detectors) is None


@pytest.mark.parametrize(
    ("box", "evidence", "is_kept"),
    [
        ((20, 30, 50, 60), -2, False),
        ((20, 30, 50, 60), 5, True),  # A child held in front.
        ((0, 0, 25, 25), -2, True),  # Someone behind, in the corner that the ellipse leaves out.
        ((80, 30, 110, 60), -2, True),
    ],
)
def test_only_a_doubtful_candidate_under_a_sure_mask_is_a_part_of_that_face(box, evidence, is_kept):
    found = Sightings(np.array([(0, 0, 100, 120), box]), np.array([10, evidence]), np.zeros(2))
    assert found.without_parts().evidence.tolist() == [10, *[evidence] * is_kept]


def test_a_faint_box_on_an_ear_does_not_borrow_the_evidence_of_its_face():
    (search,) = load_analyser(Settings()).searches
    face, ear = [524, 79, 654, 240], [508, 106, 577, 211]
    found = dict.fromkeys(search.ensemble.names, Boxes.of([face], [3.0]))
    found["wide-look"] = Boxes.of([face, ear], [9.0, -3.0])
    on_face, on_ear = search.fuse(found, closely=True).evidence
    assert should_cover(on_face, 1)
    assert on_ear < -3
