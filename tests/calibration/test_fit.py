import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from anonymizer import Boxes, anonymize_frames
from anonymizer.analysis.detectors.classic import Hog
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.evidence.mass import no_box_mass
from calibration.baseline import BoxMethod
from calibration.cli import app
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined
from calibration.evaluate import PixelTally
from tests import scenes


def labelled(folder, count):
    rng, lines = np.random.default_rng(count), ["image,x,y,width,height"]
    folder.mkdir()
    for number in range(count):
        x, y, side = rng.integers((70, 60, 90), (190, 100, 150))
        Image.fromarray(scenes.picture((x, y), side=side)).save(folder / f"{number}.png")
        lines.append(
            f"{number}.png,{x - side * 0.23},{y - side * 0.32},{side * 0.46},{side * 0.58}"
        )
    (folder / "faces.csv").write_text("\n".join(lines))
    return str(folder / "faces.csv")


@pytest.mark.parametrize(("detectors", "rule"), [("classic", "paper"), ("coarse,haar", "joint")])
def test_a_fitted_calibration_drives_the_anonymizer(tmp_path, detectors, rule):
    path = tmp_path / "mine.json"
    arguments = [
        "fit",
        labelled(tmp_path / "photos", 12),
        "-o",
        str(path),
        "--detectors",
        detectors,
    ]
    report = CliRunner().invoke(app, arguments).stdout
    assert re.search(r"held out +0.0% exposed, .* masked, .* strays", report)
    assert ("shipped" in report) == (detectors == "classic")
    assert Calibration.load(path).rule == rule
    rgb = scenes.picture((120, 80), side=120)
    (result,) = anonymize_frames([rgb], None, detectors=detectors, calibration=path)
    assert scenes.is_hidden(result, (120, 80), 120)
    assert "already exists" in CliRunner().invoke(app, arguments).stderr


class Corner:
    name, settings = "corner", {}

    def detect(self, picture, earlier):
        return Boxes.of([0, 0, 10, 10], [1])


def test_silence_is_weighed_by_the_pixels_in_no_box(tmp_path):
    Image.new("RGB", (100, 50)).save(tmp_path / "a.png")
    (tmp_path / "a.csv").write_text("image,x1,y1,x2,y2\na.png,40,10,80,40")
    arguments = [
        str(tmp_path / "a.csv"),
        "-o",
        str(tmp_path / "c.json"),
        "--detectors",
        f"{__name__}:Corner",
    ]
    assert CliRunner().invoke(app, ["fit", *arguments]).exit_code == 0
    face = np.pi * 20.5 * 15.5
    no_box = Calibration.load(tmp_path / "c.json").detectors["corner"].no_box
    assert no_box == pytest.approx(no_box_mass(4900 - face, face), rel=0.02)


def test_evaluate_writes_its_results_and_reuses_its_detections(tmp_path, monkeypatch):
    fitting, testing, out = (
        labelled(tmp_path / "a", 10),
        labelled(tmp_path / "b", 4),
        tmp_path / "out",
    )
    arguments = ["evaluate", fitting, "-o", str(out)]
    assert "its own photos" in CliRunner().invoke(app, arguments).stderr
    first = CliRunner().invoke(app, [*arguments, "--test", testing])
    monkeypatch.delattr(Hog, "detect")
    assert CliRunner().invoke(app, [*arguments, "--test", testing]).stdout == first.stdout
    results = json.loads((out / "results.json").read_text())
    assert results["pixel_based"]["pixel-based fusion"]["best_f1"] > 0.7
    assert results["exposure_by_cost_ratio"]["1000"]["exposed"] == 0
    assert len(list(out.glob("*.png"))) == 4


def test_evaluate_tests_a_given_calibration_with_its_own_detectors(tmp_path):
    released = Path(__file__).parents[1] / "released" / "calibration-1.json"
    arguments = [labelled(tmp_path / "a", 3), "-o", str(tmp_path), "--calibration", str(released)]
    assert (
        "its own rule" in CliRunner().invoke(app, ["evaluate", *arguments, "--rule=paper"]).stderr
    )
    assert CliRunner().invoke(app, ["evaluate", *arguments]).exit_code == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["detectors"].keys() == Calibration.load(released).detectors.keys()
    assert results["photos"] == {"calibration": 0, "test": 3}
    assert results["exposure_by_cost_ratio"]["3"]["exposed"] == 0


def test_precision_and_recall_follow_the_cost_ratio():
    tally = PixelTally()
    tally.add(np.array([[1, 1, -1, -1, -np.inf]]), np.array([[True, True, True, False, True]]))
    summary = tally.summary()
    assert (summary["precision"][0], summary["recall"][0]) == (1, 0.5)
    assert (summary["precision"][-1], summary["recall"][-1]) == (0.75, 0.75)


def test_the_box_method_clusters_around_the_strongest_box():
    face, near, far = [0, 0, 10, 10], [1, 0, 11, 10], [50, 0, 60, 10]
    found = {"a": Boxes.of([face, far], [2, 0]), "b": Boxes.of([near, far], [1, 0])}
    truth = LabelledPhoto.from_boxes(Path(), [face])
    method = BoxMethod([Examined(truth, (10, 70), found)] * 20, overlap=0.5)
    both, one = method.clusters(found), method.clusters(found | {"b": Boxes.of()})
    assert sorted(both.xyxy[:, 0]) in ([0, 50], [1, 50])
    assert both.scores[0] > one.scores[0] > 0 > one.scores[1] > both.scores[1]
    assert method.pixel_map(found, (10, 70))[5, 30] == -np.inf
