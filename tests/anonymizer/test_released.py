"""Files that release 0.2.0 wrote, in `tests/released`, still do their work."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from anonymizer import anonymize
from anonymizer.core.masks import Shape
from anonymizer.errors import InputError
from anonymizer.plan.decision import Decision
from anonymizer.plan.storage import Plan
from tests import scenes

RELEASED = Path(__file__).parents[1] / "released"
SAMPLE = Path(__file__).parents[2] / "examples" / "sample.mp4"


def test_a_calibration_runs_with_the_networks_that_it_was_fitted_for(clip):
    output = clip.with_name("out.mp4")
    anonymize(clip, output, calibration=RELEASED / "calibration-1.json")
    scenes.assert_walk_hidden(output)


@pytest.mark.parametrize("is_converted", [False, True])
def test_an_edited_plan_gives_the_masks_that_its_release_painted(tmp_path, is_converted):
    plan = Plan.open(RELEASED / "plan-1.json")
    if is_converted:
        plan.save_as(tmp_path / "new.plan")
        plan = Plan.open(tmp_path / "new.plan")
    file = plan.file(1)
    decision = Decision(plan.choices.cost_ratio, edits=file.edits)
    frames = (decision(regions).masks for regions in file.recording.regions())
    rows = [np.column_stack([masks.xyxy, masks.shape == Shape.RECTANGLE]) for masks in frames]
    painted = json.loads((RELEASED / "plan-1-masks.json").read_text())
    assert [sorted(frame.tolist()) for frame in rows] == painted


def test_a_plan_renders_and_is_left_as_it_was(tmp_path):
    before = (stored := RELEASED / "plan-1.json").read_bytes()
    anonymize(SAMPLE, tmp_path / "out.mp4", plan=stored, style="solid")
    assert scenes.read_video(tmp_path / "out.mp4")[37][60:90, 80:110].max() < 30
    assert stored.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(sha256="0"), "made for another file"),
        (lambda file: file["tracks"][0]["masks"].pop(), "needs a mask"),
        (lambda file: file["tracks"][0]["masks"].reverse(), "a mask is empty"),
        (lambda file: file["times_ms"].pop(), "past the last"),
        (lambda file: file["times_ms"].append(9999), "fewer frames"),
        (lambda file: file["edits"].update(zone=[]), "unknown field `zone`"),
        (lambda file: file.pop("tracks"), "missing required field"),
    ],
)
def test_a_wrong_or_damaged_plan_is_refused(tmp_path, change, cause):
    document = json.loads((RELEASED / "plan-1.json").read_text())
    change(document["files"][0])
    (plan := tmp_path / "plan.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        anonymize(SAMPLE, tmp_path / "out.mp4", plan=plan, preset="ultrafast")
    assert not (tmp_path / "out.mp4").exists()


def shape_of(value, path=""):
    """Each field's place and type, at any depth."""
    yield path, "number" if type(value) in (int, float) else type(value).__name__
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from shape_of(part, f"{path}/{key if isinstance(key, str) else '*'}")


def test_a_report_keeps_every_field_and_takes_the_place_of_an_old_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ANONYMIZER_MODELS", raising=False)
    (card := Path("card")).mkdir()
    shutil.copy(SAMPLE, card)
    (card / "cut.mp4").write_bytes(SAMPLE.read_bytes()[:3000])
    (card / "notes.txt").write_text("notes")
    old = json.loads(Path(shutil.copy(RELEASED / "report-1.json", ".")).read_text())
    anonymize(card, "out", report="report-1.json", plan=RELEASED / "plan-1.json", cost_ratio=3)
    new = json.loads(Path("report-1.json").read_text())

    # A run from a plan has no detectors, and so no device.
    unused = {("/settings/detectors/*", "str"), ("/files/*/device", "str")}
    assert set(shape_of(old)) - set(shape_of(new)) == unused
    for name in ("format", "version", "not_media"):
        assert new[name] == old[name]
    for name in ("input", "output", "status", "frames", "kept", "removed"):
        assert [file[name] for file in new["files"]] == [file[name] for file in old["files"]]
