import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.fft import dctn
from typer.testing import CliRunner

from calibration.cli import app
from calibration.localization import learning, measures, verifier
from calibration.localization.eyes import Portrait
from calibration.localization.features import dct_mod2, normalised_crop
from calibration.localization.learning import Accesses, learn
from calibration.localization.study import VERIFICATION, split_by_subject
from calibration.localization.surrogate import CLIENT_SHARE, METHODS, Surrogate
from tests import scenes

EYES = np.array([[49.0, 50.0], [77.0, 52.0]])  # In a head of 128 px.
HEADER = "left_x,left_y,right_x,right_y,"
HEADER += "estimated_left_x,estimated_left_y,estimated_right_x,estimated_right_y\n"


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.5, 1.5))
def test_the_measures_agree_with_each_other(dx, dy, ds):
    moved = measures.perturb(EYES, np.array([dx, dy, ds]))
    assert measures.popovici(EYES, moved) == pytest.approx([dx, dy, ds])
    assert measures.jesorsky(EYES, moved) == pytest.approx(np.hypot(abs(dx) + abs(ds - 1) / 2, dy))
    assert measures.rotation_degrees(EYES, moved) == pytest.approx(0, abs=1e-9)


def test_errors_are_estimate_minus_truth_with_y_downwards():
    level = np.array([[0.0, 0], [10, 0]])
    assert measures.popovici(level, np.add(level, (1, 2))) == pytest.approx([0.1, 0.2, 1])


def test_the_crop_puts_the_eyes_in_a_fixed_place():
    grey = np.zeros((128, 128), np.uint8)
    for eye in EYES.astype(int):
        cv2.circle(grey, eye, 1, 255, cv2.FILLED)
    crop = normalised_crop(grey, EYES)
    assert crop.shape == (80, 64)
    assert crop[16, 15] == crop[16, 48] == 255


def test_dct_mod2_matches_a_direct_transform():
    crop = np.random.default_rng(0).integers(256, size=(80, 64), dtype=np.uint8)

    def spectrum(row, column):
        block = crop[4 * row : 4 * row + 8, 4 * column : 4 * column + 8]
        return dctn(block.astype(float), norm="ortho").ravel()[
            [0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4]
        ]

    across, down = (spectrum(1, 2) - spectrum(1, 0)) / 2, (spectrum(2, 1) - spectrum(0, 1)) / 2
    assert dct_mod2(crop).shape == (221, 18)
    np.testing.assert_allclose(
        dct_mod2(crop)[0], [*across[:3], *down[:3], *spectrum(1, 1)[3:]], atol=1e-2
    )


def test_no_subject_is_in_two_groups():
    portraits = [Portrait(str(number % 30), None, None) for number in range(90)]
    groups = split_by_subject(portraits, np.random.default_rng(0)).values()
    assert sum(len({portrait.subject for portrait in group}) for group in groups) == 30
    assert sum(map(len, groups)) == 90


@pytest.fixture(scope="module")
def surrogate(tmp_path_factory):
    """Learned from a verifier whose clients pass less as dx grows, and whose impostors never do."""
    rng = np.random.default_rng(0)
    errors = rng.uniform(VERIFICATION.low, VERIFICATION.high, (6000, 3))
    accepted = np.column_stack([0.5 - 0.4 * errors[:, 0], np.zeros(6000)])
    path = tmp_path_factory.mktemp("fitted") / "surrogate.json"
    learn(VERIFICATION, Accesses(errors, accepted, np.arange(6000) % 12), rng).save(path)
    return path


@pytest.mark.parametrize("method", METHODS)
def test_a_surrogate_recovers_a_known_surface(surrogate, method):
    errors = np.array([[-0.5, 0.3, 1], [0.5, -0.3, 0.8], [np.nan] * 3])
    chances = Surrogate.load(surrogate).acceptance(errors, method)
    np.testing.assert_allclose(chances, [[0.7, 0], [0.3, 0], [0, 0]], atol=0.03)


def score(surrogate, folder, rows):
    (folder / "mine.csv").write_text(HEADER + rows)
    return CliRunner().invoke(
        app, ["localization", str(folder / "mine.csv"), "--surrogate", str(surrogate)]
    )


def test_a_users_localizer_is_scored_without_images(surrogate, tmp_path):
    result = json.loads(score(surrogate, tmp_path, "0,0,10,0,0,0,10,0\n0,0,10,0,,,,\n").stdout)
    assert (result["faces"], result["missed"], result["jesorsky"]) == (2, 1, 50)
    assert result["knn"] == pytest.approx(100 * CLIENT_SHARE * 0.75, abs=2)


def test_a_surrogate_of_release_0_2_gives_the_scores_that_it_gave_then(tmp_path):
    stored = Path(__file__).parents[1] / "released" / "surrogate-1.json"
    rows = "0,0,10,0,0,0,10,0\n0,0,10,0,3,-1,14,-1\n0,0,10,0,-30,2,-21,2\n0,0,10,0,,,,\n"
    result = json.loads(score(stored, tmp_path, rows).stdout)
    assert (result["knn"], result["mlp"], result["out_of_range"]) == (28.04, 30.17, 1)
    assert (result["knn_false_rejection"], result["knn_false_acceptance"]) == (60.17, 3.94)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("5,5,5,5,0,0,10,0", "line 2: the true eyes coincide"),
        ("0,0,10,0,0,0,10,", "line 2: estimated_right_y is empty"),
        ("0,0,ten,0,0,0,10,0", "line 2: right_x is 'ten'"),
    ],
)
def test_a_bad_row_is_named(surrogate, tmp_path, row, cause):
    result = score(surrogate, tmp_path, row)
    assert result.exit_code == 1
    assert cause in result.stderr


def study(folder, subjects):
    """Each subject is the same portrait under a texture of their own."""
    rng, lines = np.random.default_rng(0), ["image,subject,left_x,left_y,right_x,right_y"]
    for subject in range(subjects):
        texture = cv2.resize(rng.normal(0, 9, (32, 32)), (128, 128))[..., None]
        for photo in range(3):
            rgb = scenes.head(128) + texture + rng.normal(0, 2, (128, 128, 1))
            Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).save(
                folder / f"{subject}-{photo}.png"
            )
            lines.append(f"{subject}-{photo}.png,{subject},{','.join(map(str, EYES.ravel()))}")
    (folder / "eyes.csv").write_text("\n".join(lines))
    arguments = [str(folder / "eyes.csv"), "-o", str(folder / "out"), "--accesses", "2000"]
    return CliRunner().invoke(app, ["localization", *arguments])


def test_the_whole_study(tmp_path, monkeypatch):
    monkeypatch.setattr(verifier, "COMPONENTS", 32)
    monkeypatch.setattr(learning, "HIDDEN_UNITS", (2, 4))
    assert study(tmp_path, subjects=24).exit_code == 0
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert results["error_rates"]["true eyes"]["verification"] < 15
    assert set(results["mean_absolute_error"]) == {
        *METHODS,
        "jesorsky",
        "rescaled_jesorsky",
        "hindsight_constant",
    }
    assert results["mask"]["at_default_margin"]["1"] < results["mask"]["uncovered"] / 4
    assert len(list(tmp_path.glob("out/*.png"))) == 4


def test_too_few_subjects_are_refused(tmp_path):
    assert "it has 5 subjects; the study needs 20" in study(tmp_path, subjects=5).stderr
