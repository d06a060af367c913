import gc
import json
import shutil
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO
from typer.testing import CliRunner

from anonymizer import anonymize, detect
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.core.regions import Kind, Moment, Regions
from anonymizer.errors import InputError, OutputError
from anonymizer.plan.decision import Decision
from anonymizer.run.exports.detections import writing_detections
from calibration.cli import app as lab
from calibration.datasets import read_dataset
from tests import scenes

COLUMNS = "file, frame, time_s, kind, person, track, x1, y1, x2, y2, chance"


def decided(frame=0):
    """A face over the edge, a plate, one too unlikely to cover, and one outside the picture."""
    boxes = [[-5, 10, 40, 60], [50, 70, 120, 90], [60, 10, 90, 40], [-60, 10, -1, 60]]
    kinds = [Kind.FACE, Kind.PLATE, Kind.FACE, Kind.FACE]
    moment = Moment((100, 200), frame, frame / 25)
    return Decision(3)(Regions.of(moment, boxes, [0, 20, -20, 5], kind=kinds, person=[7, 8, 9, 10]))


@pytest.fixture
def card(clip, portrait, monkeypatch):
    monkeypatch.chdir(clip.parent)
    Path("card").mkdir()
    shutil.move(clip, "card/a.mp4")
    shutil.move(portrait, "card/b.png")
    Image.new("RGB", (64, 48)).save("card/c.png")
    return "card"


def test_a_row_is_a_covered_regions_own_box_within_the_picture(tmp_path):
    with writing_detections(path := tmp_path / "a.CSV", overwrite=False) as add:
        add("a.mp4", decided(5))
    table = pd.read_csv(path)
    assert ", ".join(table.columns) == COLUMNS
    assert table.values.tolist() == [
        ["a.mp4", 5, 0.2, "face", 7, 1, 0, 10, 40, 60, 0.5],
        ["a.mp4", 5, 0.2, "plate", 8, 2, 50, 70, 100, 90, 1],
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, f"./{name}") for name in ("=1+1.jpg", "+a.jpg", "-a.jpg", "@a.jpg", "\t=a.jpg")),
        *((name, f"./{name}") for name in (" =a.jpg", "1.264", "2024-01-02", ".5", "'a.jpg")),
        *(
            (name, name)
            for name in ("001.jpg", 'a;=1,"b"\n.jpg', "/=a.jpg", "../é.jpg", ".a/b.jpg")
        ),
        ("a\udce9.jpg", "a\\udce9.jpg"),
    ],
)
def test_a_name_stays_text_and_stays_a_path(tmp_path, name, cell):
    with writing_detections(path := tmp_path / "a.csv", overwrite=False) as add:
        add(name, decided())
    assert pd.read_csv(path).file.tolist() == [cell] * 2


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_memory_does_not_grow_with_the_frames(tmp_path, name):
    frame = decided()
    with writing_detections(tmp_path / name, overwrite=False) as add:
        tracemalloc.start()
        for _ in range(1000):
            add("a.mp4", frame)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < (tmp_path / name).stat().st_size / 2


def test_a_file_a_folder_a_plan_and_detect_all_agree(card):
    anonymize(card, "out", detections="folder.csv", save_plan="a.plan")
    anonymize("card/a.mp4", detect_only=True, detections="file.csv")
    anonymize(card, plan="a.plan", detect_only=True, detections="plan.csv")
    folder = pd.read_csv("folder.csv")
    assert folder.groupby("file").frame.nunique().to_dict() == {"card/a.mp4": 8, "card/b.png": 1}
    pd.testing.assert_frame_equal(folder, pd.DataFrame(detect(card)))
    pd.testing.assert_frame_equal(folder, pd.read_csv("plan.csv"))
    pd.testing.assert_frame_equal(folder[folder.file == "card/a.mp4"], pd.read_csv("file.csv"))
    assert not Path("card_anonymized").exists()


def test_coco_lists_every_frame_with_faces_or_without(card):
    anonymize(card, detect_only=True, detections="a.json")
    coco = COCO("a.json")
    images = [(i["file_name"], i["frame"], i["width"], i["height"]) for i in coco.imgs.values()]
    assert images == [
        *(("card/a.mp4", frame, *scenes.SIZE) for frame in range(8)),
        ("card/b.png", 0, *scenes.SIZE),
        ("card/c.png", 0, 64, 48),
    ]
    faces = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["face"])))
    boxes = [[d.x1, d.y1, d.x2 - d.x1, d.y2 - d.y1] for d in detect(card)]
    assert [face["bbox"] for face in faces] == boxes
    assert len(coco.loadRes(faces).anns) == len(faces)
    photos = read_dataset(Path("a.json"), [])
    assert [bool(len(photo.xyxy)) for photo in photos] == [True] * 9 + [False]


def test_a_pipe_needs_no_output(tmp_path, start):
    data = scenes.write_video(tmp_path / "in.mkv").read_bytes()
    process = start("-", "--detect-only", "--detections", tmp_path / "a.json")
    assert (process.communicate(data)[0], process.returncode) == (b"", 0)
    assert len(json.loads((tmp_path / "a.json").read_text())["images"]) == 8


def test_a_failure_leaves_no_detections(clip):
    clip.write_bytes(clip.read_bytes()[:3000])
    with pytest.raises(InputError):
        anonymize(clip, detections=clip.with_name("a.csv"))
    assert list(clip.parent.iterdir()) == [clip]


def test_an_export_corrected_in_a_spreadsheet_fits_a_calibration(card):
    anonymize(
        card, detect_only=True, detections="labels/a.csv", detectors="classic", cost_ratio=1000
    )
    table = pd.read_csv("labels/a.csv").drop_duplicates(["file", "frame"])
    table = pd.concat(
        [table.sort_values("frame", ascending=False), pd.DataFrame({"file": ["card/c.png"]})]
    )
    table.to_csv("labels/a.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    result = CliRunner().invoke(
        lab, ["fit", "labels/a.csv", "-o", "own.json", "--detectors", "haar"]
    )
    assert result.exit_code == 0, result.stderr
    assert Calibration.load(Path("own.json")).fitted_on == "10 photos with 9 faces"


def test_a_resumed_folder_lists_every_file_and_spares_corrections(card):
    exports = {"detections": "a.csv", "matte": "mattes", "report": "a.html"}
    anonymize(card, "out", **exports)
    shutil.copy("card/b.png", "card/0.png")
    Path("mattes/c.png.png").unlink()
    report = anonymize(card, "out", **exports)
    assert [file.status for file in report.files] == ["done", "skipped", "skipped", "done"]
    assert all(file.output_sha256 and file.matte_sha256 and file.models for file in report.files)
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.DataFrame(detect(card)))
    with open("a.csv", "a") as file:
        file.write("card/c.png,0,,,,,1,2,30,40,\n")
    with pytest.raises(OutputError, match="already exists"):
        anonymize(card, "out", **exports)
