"""No edit is lost, and what is said of the outputs is true."""

import json
import re
import signal
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from anonymizer.core.masks import Shape
from anonymizer.errors import OutputError
from anonymizer.plan.decision import Decision, nudged
from anonymizer.plan.edits import Correction, Drawing, KeepVisible, Verdict, by_key
from anonymizer.plan.recording import record
from anonymizer.plan.storage import Choices, Plan
from anonymizer.plan.summary import Summary
from anonymizer.review.actions import ConflictError, Reshape, Store
from anonymizer.review.found import Found
from anonymizer.review.people import People
from anonymizer.review.reshaping import corrected_to, redrawn_to, spread
from tests import scenes
from tests.anonymizer.review import footage
from tests.anonymizer.review.reviewing import NO_BROWSER, covered_frames, is_magenta, render
from tests.anonymizer.test_released import RELEASED, SAMPLE

ZONE = Drawing(7, Shape.RECTANGLE, (0,), ((0, 0, 20, 20),))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for shade, name in enumerate(("m.png", "n.png")):
        Image.new("L", (64, 64), 100 + shade).convert("RGB").save(folder / name)
    return folder


def test_an_edit_during_a_render_is_kept_for_the_next(session, output):
    session.outputs.start_render()
    session.act(1, Store([ZONE]))
    scenes.wait_for(lambda: not session.outputs.rendering.running)
    assert (session.outputs.states(), covered_frames(output, (9, 9))) == ({1: "stale"}, [])
    assert render(session) == []
    assert (session.outputs.states(), covered_frames(output, (9, 9))) == ({1: "current"}, [0])


def test_the_state_of_an_output_follows_undo_and_other_writers(session, output):
    render(session)
    session.act(1, Store([ZONE]))
    session.act(1, Store(drop=[ZONE]))
    assert session.outputs.states() == {1: "current"}
    output.write_bytes(b"something else")
    assert session.outputs.states() == {1: "foreign"}


def test_an_edit_of_what_another_run_removed_changes_nothing(session, source, output, review):
    other = review(source, output=output)
    session.act(1, Store([ZONE, KeepVisible(1)]))
    other.act(1, Store(drop=[ZONE]))
    for late in (Reshape((0, 0, 9, 9), frame=0, drawing=7), Store(expect={ZONE.key: ZONE})):
        with pytest.raises(ConflictError):
            session.act(1, late)
    assert other.plan.edits(1) == by_key([KeepVisible(1)])


def test_the_same_command_resumes_as_it_was_left(source, output, review):
    options = {"output": output, "cost_ratio": 5, "keep": ["70,60@0"]}
    first = review(source, **options)
    assert first.plan.edits(1) == by_key([KeepVisible(footage.HOST)])
    render(first)
    first.plan.choose(Choices(20))
    first.act(1, Store([ZONE], drop=[KeepVisible(footage.HOST)]))
    again = review(source, **options)
    assert (again.plan.choices, again.plan.edits(1)) == (Choices(20), by_key([ZONE]))
    assert again.outputs.states() == {1: "stale"}
    assert review(source, **options | {"cost_ratio": 7}).plan.choices == Choices(7)


def test_a_new_review_does_not_replace_an_output(source, review):
    (taken := source.with_name("taken.mp4")).touch()
    with pytest.raises(OutputError, match="exists"):
        review(source, output=taken)


def test_leaving_with_edits_that_are_not_rendered_is_said(session, source, output, start):
    process = start(source, "-o", output, "--review", env=NO_BROWSER)
    address = process.stderr.readline().decode().split()[-1]
    urlopen(f"{address}render", b"{}").close()
    assert any(b"has the latest edits" in line for line in process.stderr)
    session.act(1, Store([ZONE]))
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == 1
    assert re.search(b"lacks the latest edits.*run the same command", process.stderr.read())


def test_a_folder_keeps_its_edits_when_it_gains_a_file(folder, review):
    first = review(folder)
    first.act(1, Store([ZONE]))
    Image.new("RGB", (64, 64)).save(folder / "a.png")
    again = review(folder)
    assert render(again) == []
    targets = {job.name: Path(job.target) for job in again.jobs.values()}
    zoned = [name for name, path in targets.items() if is_magenta(np.array(Image.open(path))).any()]
    assert zoned == [first.jobs[1].name]
    assert not again.plan.path.is_relative_to(targets["a.png"].parent)


def test_a_folders_analysis_resumes_after_it_was_stopped(folder, review):
    def stop_after_one(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        review(folder, progress=stop_after_one, workers=1)
    totals = set()
    resumed = review(folder, progress=lambda done, total: totals.add(total))
    assert (len(resumed.jobs), totals) == (2, {1})


def test_a_damaged_file_is_reported_with_its_own_cause(folder, tmp_path, review):
    (folder / "bad.png").write_bytes((folder / "m.png").read_bytes()[:60])
    session = review(folder, report=tmp_path / "report.json")
    assert render(session) == []
    files = json.loads((tmp_path / "report.json").read_text())["files"]
    assert [file["status"] == "failed" for file in files] == [False, False, True]
    assert "bad.png" in files[-1]["error"]
    assert "plan" not in files[-1]["error"].replace(str(tmp_path), "")


def test_a_plan_of_the_last_release_is_taken_over_with_its_edits(tmp_path, output, review):
    earlier = (RELEASED / "plan-1.json").copy(tmp_path / "out.mp4.plan.json")
    session = review(SAMPLE, output=output)
    with closing(Plan.open(earlier)) as plan:
        assert session.plan.edits(1) == plan.edits(1) != {}
    assert (session.plan.path.name, session.plan.choices) == ("out.mp4.plan", Choices(5))


frames, persons = st.integers(0, footage.FRAMES - 1), st.integers(1, 7)
edits = st.one_of(
    st.builds(KeepVisible, persons),
    st.builds(Verdict, persons | st.just(11), st.sampled_from(["cover", "someone-else", "false"])),
    st.builds(lambda p, a, b: Correction(p, (), (), *sorted([a, b])), persons, frames, frames),
)


@given(st.lists(edits, max_size=8).map(by_key))
def test_the_timeline_calls_covered_just_what_is_painted(edits):
    regions = [footage.regions(frame) for frame in range(footage.FRAMES)]
    recording, decision = record(regions, "in.mp4"), Decision(3, edits=edits)
    bars = People(Found(recording, Choices(), Summary.of(recording, 3, 1)), edits).bars()
    said = {(card, n) for card, a, b, visible in bars if not visible for n in range(a, b + 1)}
    assert said == {
        (person, frame)
        for frame, found in enumerate(regions)
        for person in found.person[decision(found).covered].tolist()
    }


@given(st.dictionaries(frames, st.tuples(*[st.integers(1, 99)] * 4), min_size=1))
def test_no_correction_of_a_drawing_moves_an_earlier_one(places):
    drawing = Drawing(0, Shape.ELLIPSE, (0, footage.FRAMES), ((0, 0, 9, 9), (50, 50, 90, 90)))
    boxes = {n: (x, y, x + width, y + height) for n, (x, y, width, height) in places.items()}
    for frame, box in boxes.items():
        drawing = redrawn_to(drawing, frame, box)
    assert {frame: tuple(drawing.box_on(frame)) for frame in boxes} == boxes


@given(st.tuples(*[st.integers(0, 300)] * 4), st.integers(4, 400))
def test_a_mask_that_is_enlarged_throughout_holds_its_face_at_any_size(growth, side):
    found, outwards = np.array([100.0, 100, 300, 300]), np.array([-1, -1, 1, 1])
    enlarged = corrected_to(Correction(1), 0, found, found + outwards * growth)
    later = np.array([50.0, 50, 50 + side, 50 + side])
    mask = nudged(later, spread(enlarged, 0, 0, 9).nudge_on(9), (1920, 1080))
    assert ((mask - later) * outwards > -1e-6).all()
