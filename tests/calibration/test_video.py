import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from anonymizer import anonymize
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.tracking.pooling import pool
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.regions import Moment
from anonymizer.targets.face import STAKES
from calibration.cli import app
from calibration.datasets.photo import LabelledPhoto
from calibration.video import camera
from calibration.video.examples import Example
from calibration.video.fit import BOUNDS, MISS_COST, fit_rule
from tests import scenes

BOX = np.array([40.0, 40, 72, 72])


def steady(lift, frames, is_face, others=1):
    """An example of one track that every frame sees equally well."""
    ones = np.ones((frames, 1))
    window = Window(
        serials=np.zeros((1, 1), np.int32),
        places=BOX[None, None],
        company=np.log([[others]]),
        boxes=ones[..., None] * BOX,
        lifts=lift * ones,
        conflicts=0 * ones,
        travel=np.zeros((frames, 1, 2)),
        ages_s=0.1 * np.arange(frames)[:, None],
        looks=ones,
        clarity=ones,
        sides=np.zeros((2, 1), np.intp),
    )
    truth = LabelledPhoto.from_boxes("clip.mp4", [BOX] * int(is_face))
    return Example(truth, Moment((200, 200), still=False), window)


def test_the_fitted_rule_gives_tracks_the_odds_that_they_had_times_the_cost_of_a_miss():
    shares = {4: 0.05, 5: 0.15, 6: 0.4}
    examples = [
        steady(lift, 6 + n % 3, n < 100 * p) for lift, p in shares.items() for n in range(100)
    ]
    rule = fit_rule(examples, TemporalRule(), STAKES)
    for lift, share in shares.items():
        (evidence,) = pool(steady(lift, 7, True).window, rule, (200, 200)).evidence
        assert evidence == pytest.approx(np.log(MISS_COST * share / (1 - share)), abs=0.4)
    assert all(low <= getattr(rule, name) <= high for name, (low, high) in BOUNDS.items())


def test_a_fit_learns_that_a_faint_track_among_faces_is_likelier_to_be_one():
    examples = [
        steady(4, 7, n < faces, others) for others, faces in ((1, 2), (8, 30)) for n in range(100)
    ]
    rule = fit_rule(examples, TemporalRule(), STAKES)
    alone, among = (pool(steady(4, 7, True, n).window, rule, (200, 200)).evidence for n in (1, 8))
    assert among - alone == pytest.approx(np.log(30 / 70 * 98 / 2), abs=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_a_filmed_face_is_where_its_label_says(seed):
    rgb = np.zeros((800, 1000, 3), np.uint8)
    rgb[100:140, 250:290] = 255
    truth = LabelledPhoto.from_boxes("a.png", [250, 100, 290, 140])
    page, moved = next(camera.film(rgb, truth, np.random.default_rng(seed)))
    rows, columns = np.nonzero(page.samples[..., 0] > 128)
    assert [columns.mean(), rows.mean()] == pytest.approx(moved.ellipses[0, :2], abs=3)
    assert len(rows) == pytest.approx(moved.ellipses[0, 2:4].prod(), rel=0.1)


def test_a_rule_fitted_on_a_photo_and_a_clip_drives_the_anonymizer(tmp_path, clip, monkeypatch):
    monkeypatch.setattr(camera, "FRAMES", 6)
    Image.fromarray(scenes.picture((70, 80), (190, 80))).save(tmp_path / "two.png")
    x, y = scenes.nose_at(3)
    rows = [
        "two.png,0,48,50,92,106",
        f"in.mp4,3,{x - 22},{y - 30},{x + 22},{y + 26}",
        "in.mp4,6,,,,",
    ]
    (labels := tmp_path / "faces.csv").write_text("\n".join(["file,frame,x1,y1,x2,y2", *rows]))
    result = CliRunner().invoke(app, ["fit-video", str(labels), "-o", str(tmp_path / "c.json")])
    assert result.exit_code == 0, result.output
    assert Calibration.load(tmp_path / "c.json").temporal not in (None, TemporalRule())
    anonymize(clip, tmp_path / "out.mp4", calibration=tmp_path / "c.json", cost_ratio=30)
    scenes.assert_walk_hidden(tmp_path / "out.mp4")
