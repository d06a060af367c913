"""Files that earlier releases wrote, in `tests/released`, still do their work."""

import json
from pathlib import Path

from anonymizer import anonymize
from anonymizer.plan.storage import Plan
from tests import scenes

RELEASED = Path(__file__).parents[1] / "released"
SAMPLE = Path(__file__).parents[2] / "examples" / "sample.mp4"


def test_a_calibration_runs_with_the_networks_that_it_was_fitted_for(clip, caplog):
    output = clip.with_name("out.mp4")
    anonymize(clip, output, calibration=RELEASED / "calibration-1.json")
    scenes.assert_walk_hidden(output)
    assert "fit the calibration again" in caplog.text


def test_a_plan_opens_whole_and_renders(tmp_path):
    stored = RELEASED / "plan-1.json"
    Plan.load(stored).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(stored.read_text())
    anonymize(SAMPLE, tmp_path / "out.mp4", plan=stored, style="solid")
    assert scenes.read_video(tmp_path / "out.mp4")[37][60:90, 80:110].max() < 30
