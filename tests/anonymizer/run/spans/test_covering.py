"""Masks and persons across joins, and spans that outlast their run."""

import csv
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from anonymizer import anonymize, detect
from anonymizer.errors import InterruptedRunError
from anonymizer.run.jobs import Job
from anonymizer.run.local import LocalPool
from anonymizer.run.spans.part import Part
from anonymizer.run.spans.shelf import Shelf
from tests import player, scenes

SIZE, SIDE, FRAME_MS = (256, 160), 64, 80
FRAMES, STILL = 15_000 // FRAME_MS, (200, 60)


def nose_at(frame):
    return 44 + abs(frame % 40 - 20), 60


def write(path, pictures, frame_ms=FRAME_MS):
    times_ms = range(0, len(pictures) * frame_ms, frame_ms)
    return scenes.write_video(path, pictures, times_ms=times_ms, options={"g": "20"})


@pytest.fixture(scope="module")
def couple(tmp_path_factory):
    pictures = [scenes.picture(nose_at(n), STILL, side=SIDE) for n in range(FRAMES)]
    return write(tmp_path_factory.mktemp("couple") / "in.mp4", pictures)


def rows_of(path):
    """By frame and place. Tracks and persons are numbered in the order in which they appear."""
    numbers, rows = {}, list(csv.DictReader(path.read_text().splitlines()))
    rows.sort(key=lambda row: [int(row[name]) for name in ("frame", "x1", "y1", "x2", "y2")])
    for row in rows:
        for column in ("track", "person"):
            row[column] = numbers.setdefault((column, row[column]), len(numbers))
    return rows


def hidden(path, nose_of):
    return [scenes.is_hidden(rgb, nose_of(n), SIDE) for n, rgb in enumerate(player.pictures(path))]


def test_masks_persons_and_side_files_are_those_of_one_stream(
    tmp_path, couple, finished, in_one_stream
):
    def run(name):
        files = {"detections": ".csv", "matte": ".mov", "save_plan": ".plan"}
        named = {option: tmp_path / f"{name}{ending}" for option, ending in files.items()}
        return anonymize(couple, tmp_path / f"{name}.mp4", zone="0,130,40,160@9-11", **named)

    one, many = in_one_stream(run, "one").files[0], run("many").files[0]
    assert len(finished) == 3
    assert (many.people, many.faces, many.frames) == (one.people, one.faces, FRAMES)
    assert len(many.doubts) == len(one.doubts)
    assert rows_of(tmp_path / "many.csv") == rows_of(tmp_path / "one.csv")
    mattes = [player.pictures(tmp_path / f"{name}.mov", "gray") for name in ("one", "many")]
    np.testing.assert_array_equal(*mattes)
    assert hidden(tmp_path / "many.mp4", nose_at) == [True] * FRAMES
    planned = [list(detect(couple, plan=tmp_path / f"{name}.plan")) for name in ("one", "many")]
    assert {(r.frame, r[-5:]) for r in planned[0]} == {(r.frame, r[-5:]) for r in planned[1]}

    anonymize(couple, tmp_path / "again.mp4", plan=tmp_path / "many.plan")
    assert len(finished) == 6
    assert hidden(tmp_path / "again.mp4", nose_at) == [True] * FRAMES


def test_a_person_who_is_kept_is_kept_in_every_span_and_nobody_else(tmp_path, couple, finished):
    report = anonymize(couple, tmp_path / "out.mp4", keep="{},{}@7".format(*STILL))
    assert [bool(part.pieces) for part in finished] == [False] * 3 + [True] * 3
    assert [visible.frames for visible in report.files[0].left_visible] == [FRAMES]
    assert not any(hidden(tmp_path / "out.mp4", lambda _: STILL))
    assert all(hidden(tmp_path / "out.mp4", nose_at))
    assert os.listdir(tmp_path) == ["out.mp4"]


def test_someone_who_turned_away_long_before_a_join_stays_covered_after_it(tmp_path, finished):
    def figure(*, is_turned):
        rgb = scenes.picture((128, 50), size=(256, 192))
        rgb[85:, 80:176] = 200, 30, 30
        if is_turned:  # No face, but much the same colours.
            rgb[26:78, 106:150] = rgb[26:78, 106:150].mean(axis=(0, 1))
        return rgb

    source = write(tmp_path / "in.mp4", [figure(is_turned=15 <= n < 65) for n in range(75)], 200)
    options = {"style": "solid", "color": "ff00ff", "detections": tmp_path / "found.csv"}
    report = anonymize(source, tmp_path / "out.mp4", detectors="classic", **options)
    assert len(finished) == 4, "the last span is rendered again"
    assert report.people == 1
    assert {int(row["frame"]) for row in rows_of(tmp_path / "found.csv")} == set(range(75))
    assert np.abs(player.pictures(tmp_path / "out.mp4")[:, 50, 128] - (255.0, 0, 255)).max() < 20


@pytest.mark.parametrize(("again", "spans_done"), [({}, 3), ({"cost_ratio": 9}, 4)])
def test_finished_spans_outlast_a_stop_if_nothing_changes(
    tmp_path, couple, finished, again, spans_done
):
    stop, out = Event(), tmp_path / "out.mp4"
    with pytest.raises(InterruptedRunError):
        anonymize(couple, out, workers=1, stop=stop, progress=lambda *_: finished and stop.set())
    (shelf,) = tmp_path.iterdir()
    piece = shelf / finished[0].pieces["picture"].name
    assert piece.stat().st_size < couple.stat().st_size

    shown = []
    anonymize(couple, out, workers=2, progress=lambda *told: shown.append(told), **again)
    assert len(finished) == spans_done
    assert shown == sorted(shown)
    assert shown[-1] == (FRAMES, FRAMES)
    assert os.listdir(tmp_path) == ["out.mp4"]
    assert hidden(out, nose_at) == [True] * FRAMES


@pytest.mark.parametrize("can_write_parent", [True, False])
def test_a_stopped_folder_holds_no_spans_and_carries_on(
    tmp_path, couple, finished, signs, monkeypatch, can_write_parent
):
    stop, out, access, put = Event(), tmp_path / "out", os.access, Shelf.put
    if not can_write_parent:
        monkeypatch.setattr(os, "access", lambda path, how: path != tmp_path and access(path, how))
    monkeypatch.setattr(Shelf, "put", lambda *given: stop.set() or put(*given))
    with pytest.raises(InterruptedRunError):
        anonymize(couple.parent, out, workers=1, stop=stop)
    (shelf,) = (tmp_path if can_write_parent else signs / "anonymizer").glob(".*-spans")
    assert (shelf / finished[0].pieces["picture"].name).exists()
    assert not list(out.rglob("*"))

    assert anonymize(couple.parent, out).frames == FRAMES
    assert len(finished) == 3
    assert not shelf.exists()


def test_on_a_cluster_only_the_pieces_wait_in_the_folder(tmp_path, couple):
    (out := tmp_path / "out").mkdir()
    shelf = Shelf(Job(couple, out / "a.mp4", "a.mp4", out), [out / "a.mp4"], on_cluster=True)
    with shelf:
        part = shelf.put("key", Part([1, 2], {}, None))
        assert shelf.get("key") == part
        assert list(out.rglob("*")) == [shelf.folder]
    shelf.clear()
    assert list(tmp_path.rglob("*")) == [out]


def test_a_span_whose_process_is_killed_is_done_again(tmp_path, couple, monkeypatch):
    children, adopted = [], LocalPool._adopted
    monkeypatch.setattr(LocalPool, "_adopted", lambda p, c: children.append(c) or adopted(p, c))

    def kill_once(done, _):
        if done and len(children) == 1:
            children[0].kill()

    anonymize(couple, tmp_path / "out.mp4", workers=1, progress=kill_once)
    assert len(children) == 2
    assert hidden(tmp_path / "out.mp4", nose_at) == [True] * FRAMES


def test_a_cluster_shares_one_video_and_outlasts_a_worker(tmp_path, couple, cluster, finished):
    address, workers = cluster
    with ThreadPoolExecutor() as background:
        run = background.submit(anonymize, couple, tmp_path / "out/a.mp4", cluster=address)
        scenes.wait_for(lambda: len(list(tmp_path.glob("out/.*/*.picture"))) >= 2 or run.done())
        workers[0].send_signal(signal.SIGKILL)
        (report,) = run.result(timeout=120).files
    assert (report.status, report.frames, len(finished)) == ("done", FRAMES, 3)
    assert os.listdir(tmp_path / "out") == ["a.mp4"]
    assert hidden(tmp_path / "out/a.mp4", nose_at) == [True] * FRAMES
