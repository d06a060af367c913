import io
import threading

import numpy as np
import pytest
from PIL import Image

from anonymizer import AnonymizerError, anonymize, anonymize_frames, detect
from tests import scenes

NOSE = scenes.nose_at(0)


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def holds(found, nose):
    return found.x1 < nose[0] < found.x2 and found.y1 < nose[1] < found.y2


def test_bytes_come_back_as_the_file_would_and_touch_none(portrait, monkeypatch):
    monkeypatch.chdir(portrait.parent)
    covered = anonymize(portrait.read_bytes(), style="solid")
    assert list(portrait.parent.iterdir()) == [portrait]
    assert scenes.is_hidden(pixels(covered), NOSE)
    anonymize(portrait, "out.png", style="solid")
    assert covered == portrait.with_name("out.png").read_bytes()


def test_someone_in_a_photos_bytes_can_stay_visible(portrait):
    assert not scenes.is_hidden(
        pixels(anonymize(bytearray(portrait.read_bytes()), keep=NOSE)), NOSE
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda path: anonymize(io.BytesIO(path.read_bytes())), "not BytesIO"),
        (lambda path: detect(io.BytesIO(path.read_bytes())), "not BytesIO"),
        (lambda _: anonymize(scenes.walk(1)[0]), "anonymize_frames"),
        (lambda _: anonymize(None), "not NoneType"),
        (lambda _: anonymize(""), "must be a path"),
        (lambda path: anonymize([path, 3]), "not int"),
        (lambda path: anonymize(path, io.BytesIO()), "target must be a path"),
        (lambda path: anonymize(path, progress=True), "progress"),
        (lambda _: anonymize(b"no photo"), "the bytes given"),
        (lambda path: anonymize(path.read_bytes(), "out.png"), "no target"),
        (lambda path: anonymize(path.read_bytes(), report="a.json"), "report works on files"),
        (lambda path: anonymize(path.read_bytes(), detect_only=True), "uncovered"),
        (lambda _: anonymize_frames(scenes.walk(), detect_only=True), "uncovered"),
        (lambda _: anonymize_frames(scenes.walk(), fps="25"), "fps"),
        (lambda _: anonymize_frames("in.mp4"), "arrays"),
        (lambda _: anonymize_frames(scenes.walk(), stile="blur"), "did you mean style"),
        (lambda path: detect(path, detections="a.csv"), "writes no files"),
        (lambda _: detect(3), "not int"),
        (lambda path: anonymize(path.read_bytes(), zone="900,0,990,50"), "outside the picture"),
        (lambda _: next(anonymize_frames(scenes.walk(), zone="900,0,990,50")), "outside the"),
        (lambda _: list(anonymize_frames(scenes.walk(2), zone="0,0,9,9@5-")), "ends before"),
    ],
)
def test_what_the_library_does_not_take_raises_its_own_error(portrait, call, cause):
    with pytest.raises(AnonymizerError, match=cause):
        call(portrait)


def test_a_photo_gives_the_same_detections_as_a_file_as_bytes_and_as_an_array(portrait):
    in_file = [found._replace(file=None) for found in detect(portrait)]
    assert any(holds(found, NOSE) and found.chance > 0.9 for found in in_file)
    assert in_file == list(detect(portrait.read_bytes())) == list(detect(scenes.walk(1)[0]))
    assert list(portrait.parent.iterdir()) == [portrait]


def test_detect_takes_names_from_an_iterator(portrait):
    assert {found.file for found in detect(portrait.parent.glob("*.png"))} == {str(portrait)}


def test_a_zone_outside_the_picture_is_refused_at_the_first_frame(clip):
    shown = []
    with pytest.raises(AnonymizerError, match="outside the picture"):
        anonymize(clip, zone="900,0,990,50", progress=lambda *told: shown.append(told))
    assert not shown
    assert list(clip.parent.iterdir()) == [clip]


def test_arrays_are_followed_through_time():
    sure = [found for found in detect(iter(scenes.walk()), fps=10) if found.chance > 0.5]
    assert [(found.frame, found.time_s) for found in sure] == [(n, n / 10) for n in range(8)]
    assert all(holds(found, scenes.nose_at(found.frame)) for found in sure)
    assert len({(found.person, found.track) for found in sure}) == 1


def test_detect_may_be_abandoned_and_leaves_no_thread(tmp_path):
    threads = set(threading.enumerate())
    found = detect(scenes.write_video(tmp_path / "in.mp4", scenes.walk(48)))
    assert next(found).frame == 0
    found.close()
    assert set(threading.enumerate()) <= threads
