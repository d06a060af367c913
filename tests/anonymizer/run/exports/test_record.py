import hashlib
import json
import shutil
from contextlib import closing

import msgspec
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import anonymizer
from anonymizer import anonymize
from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.ensemble import PRESETS
from anonymizer.core.regions import Kind, Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.plan.edits import Mute
from anonymizer.plan.storage import Plan
from anonymizer.run.models import MISS_RATES, MissRate
from anonymizer.run.report import FileReport
from anonymizer.run.tally import Tally
from tests import player, scenes

FIRST_FIELDS = {"input", "output", "status", "error", "frames", "dropped_frames", "faces", "doubts"}
FIRST_FIELDS |= {"frames_with_faces", "device", "seconds", "kept", "removed", "warnings"}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_json_is_still_version_1_and_names_what_was_done_to_what(tmp_path):
    pair = [scenes.picture((56, 70), (190, 80))] * 8
    source, out = scenes.write_video(tmp_path / "in.mp4", pair), tmp_path / "out.mp4"
    anonymize(source, out, keep="190,80@0.1", report=tmp_path / "a.json")
    report = json.loads((tmp_path / "a.json").read_text())
    (file,) = report["files"]
    assert (report["format"], report["version"]) == ("anonymizer-report", 1)
    assert file.keys() >= FIRST_FIELDS
    assert report["program"]["version"] == anonymizer.__version__
    assert (file["input_sha256"], file["output_sha256"]) == (sha256(source), sha256(out))
    assert report["models"][0]["detectors"]["fine"] == sha256(PACKAGE_DATA / "fine.onnx")
    (visible,) = file["left_visible"]
    assert (file["people"], visible["frames"]) == (1, 8)
    assert visible["box"][0] < 190 < visible["box"][2]
    assert file["edits"] == [f"Person {visible['person']} is left visible"]
    assert any("left visible" in line for line in report["still_identifying"])


def test_nothing_is_hashed_unless_it_is_recorded(portrait, monkeypatch):
    monkeypatch.delattr(hashlib, "file_digest")
    (file,) = anonymize(portrait, detections=portrait.with_name("a.csv")).files
    assert (file.input_sha256, file.output_sha256) == (None, None)


def test_only_what_was_ever_likely_counts_as_a_person_or_a_plate():
    tally = Tally(report := FileReport(input="a", output="b"), 1000, {})
    boxes = [[60 * n, 0, 60 * n + 50, 50] for n in range(4)]
    kinds = [Kind.FACE, Kind.FACE, Kind.FACE, Kind.PLATE]
    for frame, first in enumerate([-1, 4]):
        regions = Regions.of(
            Moment((300, 99), frame),
            boxes,
            [first, -1, -30, 2],
            kind=kinds,
            track=[5 + frame, 2, 3, 4],
            person=[1, 2, 3, 4],
        )
        tally.step(Decision(1000)(regions))
    tally.finish()
    assert (report.people, report.faces, report.plates, report.unsure) == (1, 3, 1, 1)


@pytest.mark.parametrize(
    ("options", "is_stated"),
    [
        ({}, True),
        ({"cost_ratio": 30}, True),
        ({"cost_ratio": 1}, False),
        ({"detectors": "classic"}, False),
        ({"calibration": PACKAGE_DATA / "default.json"}, False),
    ],
)
def test_miss_rates_are_stated_only_for_what_they_were_measured_on(portrait, options, is_stated):
    rates = anonymize(portrait, **options).miss_rates
    assert bool(rates) == is_stated
    assert all(set(rate.detectors) == set(PRESETS["default"]) for rate in rates)


def test_every_miss_rate_is_of_a_shipped_set_of_detectors():
    for rate in msgspec.json.decode(MISS_RATES.read_bytes(), type=list[MissRate]):
        assert rate.kind.upper() in Kind.__members__
        assert set(rate.detectors) in map(set, PRESETS.values())


def test_an_own_calibration_is_named_only_for_the_target_that_it_served(portrait):
    own = PACKAGE_DATA / "default.json"
    models = anonymize(portrait, targets="faces,plates", calibration=own).models
    hashes = {one.kind: one.calibration_sha256 for one in models}
    assert hashes == {"face": hashlib.sha256(own.read_bytes()).hexdigest(), "plate": None}


def test_a_plan_remembers_its_models(portrait):
    plan = portrait.with_name("a.plan")
    first = anonymize(portrait, detect_only=True, save_plan=plan, detectors="classic")
    again = anonymize(portrait, plan=plan)
    assert again.models == first.models
    assert (list(again.models[0].detectors), again.miss_rates) == (list(PRESETS["classic"]), [])


def test_a_browser_shows_the_facts_and_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>&amp;{{7*7}}"
    (card := tmp_path / "card").mkdir()
    Image.fromarray(scenes.walk(1)[0]).save(photo := card / f"{name}.png")
    (card / f"{name}\u202e\udce9.jpg").write_bytes(b"\xff\xd8\xff damaged")
    (card / f"{name}.txt").write_text("notes")
    report = anonymize(card, tmp_path / "out", report=tmp_path / "a.html", zone="1,2,30,40")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        text = page.inner_text("body")
        assert not page.locator("img, script, svg, canvas, video, link, iframe").count()
    assert len(requests) == 1
    for fact in (
        *(f"{name}{ending}" for ending in (".png", "\\u202e\\udce9.jpg", ".txt")),
        report.date[:10],
        anonymizer.__version__,
        sha256(photo),
        sha256(tmp_path / "out" / photo.name),
        sha256(PACKAGE_DATA / "fine.onnx"),
        "1 file failed",
        "1 person",
        "Number plates were not looked for",
        "zone: 1,2,30,40",
        f"{report.miss_rates[0].exposed_percent:g}%",
        *report.still_identifying,
    ):
        assert fact in text


def test_a_mute_that_the_record_lists_is_in_the_output(clip):
    path, out = clip.with_name("a.plan"), clip.with_name("out.mp4")
    anonymize(clip, detect_only=True, save_plan=path)
    with closing(Plan.open(path)) as plan:
        plan.edit(plan.entries()[0].number, [mute := Mute(0, 0.1, 0.2)])
    assert anonymize(clip, out, plan=path).files[0].edits == [mute.describe()]
    samples = np.frombuffer(player.ffmpeg("-i", out, "-f f32le -ar 48000 -"), np.float32)
    by_ms = np.abs(samples[: 48 * 300])
    by_ms = by_ms.reshape(-1, 48).max(axis=1)
    assert by_ms[110:190].max() < 0.02 < by_ms[260:290].min()
