import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from anonymizer import anonymize, anonymize_frames, detect
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.errors import SettingsError
from benchmarks.plates import gives_away, number_on, readings
from calibration.cli import app as lab
from calibration.datasets.photo import LabelledPhoto
from tests import cars, scenes

STYLES = ["blur", "pixelate", "solid"]
NOSE = (52, 52)
PAINT = {"style": "solid", "color": "ff00ff"}


def street():
    rgb = cars.car()
    rgb[4:100, 4:100] = scenes.head()
    return rgb


def is_painted(rgb, box):
    left, top, right, bottom = box
    return (rgb[top:bottom, left:right] == (255, 0, 255)).all()


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(street()).save(path := tmp_path / "street.png")
    return path


@pytest.mark.parametrize("targets", [None, "faces", "plates", "faces,plates"])
def test_each_kind_is_covered_only_when_it_is_asked_for(targets):
    (result,) = anonymize_frames([street()], None, targets=targets, **PAINT)
    assert is_painted(result, cars.PLATE) == ("plates" in str(targets))
    assert scenes.is_hidden(result, NOSE) == (targets != "plates")


@pytest.mark.parametrize("width", [32, 64, 300])
def test_a_plate_is_covered_at_any_size(width):
    scale = width / (cars.PLATE[2] - cars.PLATE[0])
    small = Image.fromarray(cars.car()).resize([round(scale * side) for side in cars.SIZE])
    (result,) = anonymize_frames([np.asarray(small)], None, targets="plates", **PAINT)
    assert is_painted(result, (scale * cars.PLATE).round().astype(int) + np.array([1, 1, -1, -1]))


def test_a_plate_cut_by_the_edge_is_covered_up_to_it():
    (result,) = anonymize_frames([cars.car()[:, :270]], None, targets="plates", **PAINT)
    assert is_painted(result, cars.PLATE)


@pytest.mark.parametrize("style", STYLES)
def test_what_ocr_reads_before_it_reads_neither_in_any_frame_after_nor_in_their_mean(style):
    frames, boxes = cars.drive()
    track = dict(enumerate(LabelledPhoto.from_boxes(Path(), boxes).ellipses))
    assert gives_away("KA4738", number_on(frames, track))
    covered = list(anonymize_frames(frames, targets="plates", style=style))
    assert not any(gives_away("KA4738", text) for text in readings(covered, track))


def test_the_summary_report_and_detections_tell_plates_from_people(photo, start):
    report, table = photo.with_name("report.json"), photo.with_name("boxes.csv")
    options = ["--targets", "faces,plates", "--report", report, "--detections", table]
    _, summary = start(photo, "-o", photo.with_name("out.png"), *options).communicate()
    assert b"1 person" in summary
    assert b"1 plate" in summary
    (file,) = json.loads(report.read_text())["files"]
    assert (file["people"], file["plates"]) == (1, 1)
    with table.open(encoding="utf-8-sig") as rows:
        assert {row["kind"] for row in csv.DictReader(rows)} == {"face", "plate"}


def test_a_plan_keeps_its_plates_without_being_asked_again(photo):
    direct, planned, plan = (photo.with_name(name) for name in ("a.png", "b.png", "street.plan"))
    anonymize(photo, direct, targets="faces,plates", save_plan=plan, **PAINT)
    report = anonymize(photo, planned, plan=plan, **PAINT)
    assert (report.plates, report.settings["targets"]) == (1, ["faces", "plates"])
    assert is_painted(np.asarray(Image.open(planned)), cars.PLATE)


def test_a_moving_plate_is_one_track_on_every_frame():
    sure = [one for one in detect(cars.drive()[0], targets="plates") if one.chance > 0.5]
    assert [one.frame for one in sure] == list(range(8))
    assert len({(one.kind, one.track) for one in sure}) == 1


def test_an_unknown_target_gets_the_known_ones(photo):
    with pytest.raises(SettingsError, match=r"'cats'.*faces, plates"):
        anonymize(photo, photo.with_name("out.png"), targets="faces,cats")


def test_a_calibration_is_fitted_on_plate_labels_and_serves_beside_that_for_faces(tmp_path):
    lines = ["image,x1,y1,x2,y2"]
    for number, (rgb, box) in enumerate(zip(*cars.drive(4), strict=True)):
        Image.fromarray(rgb).save(tmp_path / f"{number}.png")
        lines.append(",".join([f"{number}.png", *map(str, box)]))
    (labels := tmp_path / "plates.csv").write_text("\n".join(lines))
    mine, common = tmp_path / "mine.json", [str(labels), "--target", "plates"]
    assert "shipped" in CliRunner().invoke(lab, ["fit", *common, "-o", str(mine)]).stdout
    assert Calibration.load(mine).fitted_on == "4 photos with 4 plates"
    with pytest.raises(SettingsError, match="fitted for plates; add them to --targets"):
        list(anonymize_frames([street()], None, calibration=mine))

    (result,) = anonymize_frames(
        [street()], None, targets="faces,plates", calibration=mine, **PAINT
    )
    assert is_painted(result, cars.PLATE)
    assert scenes.is_hidden(result, NOSE)
    CliRunner().invoke(lab, ["evaluate", *common, "-o", str(tmp_path), "--calibration", str(mine)])
    results = json.loads((tmp_path / "results.json").read_text())["exposure_by_cost_ratio"]["3"]
    assert (results["plates"], results["exposed"]) == (4, 0)
