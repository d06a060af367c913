"""Which frames are examined, and where."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from anonymizer.analysis.tracking.schedule import WHOLE_FRAME, schedule
from anonymizer.core.boxes import areas, holds
from tests import scenes

WORLD = scenes.backdrop((1400, 160), seed=1)[..., 1]
REST_S = 0.09


@dataclass
class Grey:
    """As much of a frame as the schedule reads."""

    pixels: np.ndarray
    time_s: float
    coarsely_coded: bool = False

    @property
    def size(self):
        return self.pixels.shape[::-1]

    def grey(self):
        return self.pixels


def view(left=0):
    return WORLD[:, left : left + 256].copy()


def film(pictures, fps=25):
    return [Grey(picture, n / fps) for n, picture in enumerate(pictures)]


def foci(frames):
    return [visit.foci for visit in schedule(frames, REST_S)]


def examined(frames):
    return [n for n, boxes in enumerate(foci(frames)) if len(boxes)]


def crowd(size, count, rng):
    """A slow pan over a backdrop, across which twenty blocks drift each its own way."""
    width, height = size
    world = scenes.backdrop((width + 2 * count, height))[..., 1]
    starts, steps = rng.uniform(0, size, (20, 2)), rng.uniform(-3, 3, (20, 2))
    pictures = [world[:, 2 * n : 2 * n + width].copy() for n in range(count)]
    for n, picture in enumerate(pictures):
        for index, corner in enumerate((starts + n * steps).astype(int)):
            cv2.rectangle(picture, (*corner, height // 12, height // 5), 12 * index, cv2.FILLED)
    return pictures


def show_face(picture, x, y, side, opacity=1.0):
    face = cv2.cvtColor(scenes.head(2 * side), cv2.COLOR_RGB2GRAY)[side // 2 :, side // 2 :]
    place = picture[y - side // 2 :, x - side // 2 :][:side, :side]
    place[:] = opacity * face[:side, :side] + (1 - opacity) * place


def test_a_calm_shot_is_examined_now_and_then_and_at_both_ends():
    assert examined(film([view(n) for n in range(8)] + [view(900)] * 3)) == [0, 3, 6, 7, 8, 10]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ("IBBBPBBBPBBBP", [0, 4, 8, 12]),
        ("IBPBBBPBBBPB", [0, 5, 10, 11]),
        ("I" + "B" * 10, [0, 5, 10]),
    ],
)
def test_an_examination_waits_a_little_for_a_better_coded_frame(kinds, expected):
    assert examined(Grey(view(), n / 25, kind == "B") for n, kind in enumerate(kinds)) == expected


def test_every_frame_of_a_fast_pan_or_a_slow_film_is_examined():
    assert examined(film(view(30 * n) for n in range(6))) == list(range(6))
    assert examined(film([view()] * 6, fps=10)) == list(range(6))


@pytest.mark.parametrize("coarsely_coded", [False, True])
@pytest.mark.parametrize("held_s", [0.1, 5])
def test_a_held_frame_is_examined_whole_though_nothing_changed(held_s, coarsely_coded):
    times = [0, 0.02, 0.02 + held_s, 0.04 + held_s]
    visits = list(schedule([Grey(view(), time_s, coarsely_coded) for time_s in times], REST_S))
    assert np.array_equal(visits[1].foci, WHOLE_FRAME)
    assert [visit.shown_s for visit in visits] == pytest.approx([0.02, held_s, 0.02, 0.02])


def test_a_clock_that_stands_still_does_not_stop_the_examinations():
    assert examined([Grey(view(), 0)] * 70) == [0, 31, 62, 69]


@pytest.mark.parametrize("seed", range(24))
def test_a_face_that_shows_briefly_in_a_crowd_is_examined_on_each_of_its_frames(seed):
    rng = np.random.default_rng(seed)
    size = [(320, 240), (640, 360), (720, 1280), (1920, 1080)][seed % 4]
    pictures, side = crowd(size, 7, rng), rng.choice([20, 20, 32, 64])
    (x, y), first = rng.integers(side, np.subtract(size, side)), rng.integers(1, 5)
    shown = range(first, first + rng.integers(1, 3))
    for n in shown:
        show_face(pictures[n], x, y, side)
    found = foci(film(pictures, fps=60))
    assert all(holds(found[n], np.array([x, y])).any() for n in shown)


def test_a_face_that_fades_in_and_out_between_two_examinations_is_examined():
    pictures = [view() for _ in range(21)]
    for n, picture in enumerate(pictures):
        show_face(picture, 120, 80, 24, opacity=1 - abs(n - 10) / 10)
    assert holds(foci(film(pictures, fps=240))[10], np.array([120, 80])).any()


def test_faces_far_apart_each_get_a_small_focus():
    pictures = [scenes.backdrop((1280, 720))[..., 1].copy() for _ in range(4)]
    for x, y in (12, 12), (1200, 650):
        show_face(pictures[1], x, y, 24)
    found = foci(film(pictures))[1]
    assert len(found) == 2
    assert areas(found).max() < 80**2


def test_a_face_that_stays_is_left_to_the_next_examination():
    pictures = [view() for _ in range(4)]
    for picture in pictures[1:]:
        show_face(picture, 120, 80, 24)
    assert examined(film(pictures)) == [0, 3]


@pytest.mark.parametrize("seed", range(8))
def test_frames_of_any_size_and_pace_come_back_in_order_and_soon(seed):
    rng = np.random.default_rng(seed)
    frames, time_s = [], 0.0
    for width, height in np.exp(rng.uniform(0, (7.2, 5), (6, 2))).astype(int):
        for _ in range(rng.integers(1, 9)):
            frames.append(Grey(WORLD[:height, :width].copy(), time_s, rng.random() < 0.7))
            frames[-1].pixels[rng.integers(height) :, rng.integers(width) :][:9, :9] = 255
            time_s += rng.uniform(0, 0.04)
    given = []
    visits = schedule((given.append(frame) or frame for frame in frames), REST_S)
    for frame, visit in zip(frames, visits, strict=True):
        assert visit.frame is frame
        assert given[-1].time_s - frame.time_s < 2 * REST_S + 0.08


def test_no_frames_make_no_visits():
    assert foci([]) == []
