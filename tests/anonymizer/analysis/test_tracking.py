"""The tracker, on scripted sightings over real pictures."""

import numpy as np
import pytest

from anonymizer import anonymize_frames
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.analysis.finder import JOINT_FLOOR
from anonymizer.analysis.tracking.schedule import schedule
from anonymizer.analysis.tracking.tracker import LOOK_AHEAD_S, Tracker
from anonymizer.core.boxes import centres, holds
from anonymizer.media.photo.page import Page
from tests import scenes

WORLD = scenes.backdrop((1400, 160), seed=1)
STRONG, WEAK = 6.0, -1.5
REST_S = Ensemble("default").rest_s


def view(left=0):
    return WORLD[:, left : left + 256].copy()


def sighted(*faces):
    """Each face is its centre's x, and its evidence."""
    xyxy = np.reshape([(x - 15, 60, x + 15, 100) for x, _ in faces], (-1, 4)).astype(float)
    return Sightings(xyxy, np.array([evidence for _, evidence in faces]), np.zeros(len(faces)))


def turns(pictures, fps, rest_s):
    pages = [Page(rgb, "RGB", index / fps, still=False) for index, rgb in enumerate(pictures)]
    return schedule(pages, rest_s)


def track(script, fps=25, rest_s=0):
    """The covered faces of each `(picture, sightings)`."""
    tracker, decided = Tracker(JOINT_FLOOR), []
    for index, turn in enumerate(turns([rgb for rgb, _ in script], fps, rest_s)):
        sightings = None if turn.focus is None else script[index][1]
        decided += tracker.step(turn, sightings)
        assert index - len(decided) < LOOK_AHEAD_S * fps
    decided += tracker.flush()
    assert len(decided) == len(script)
    return [faces[should_cover(faces.evidence, 3)] for faces in decided]


def xs(covered):
    return [centres(faces.masks)[:, 0].tolist() for faces in covered]


@pytest.mark.parametrize("rest_s", [0, REST_S])
@pytest.mark.parametrize("fps", [10, 25, 120])
def test_a_face_is_covered_before_it_is_seen_through_a_gap_and_not_for_ever(fps, rest_s):
    times = np.arange(4 * fps) / fps
    seen = ((times > 0.25) & (times < 0.9)) | ((times > 1.6) & (times < 2))
    covered = track([(view(), sighted(*[(100, STRONG)] * int(now))) for now in seen], fps, rest_s)
    counts = np.array([len(faces) for faces in covered])
    assert (counts[times < 2.2] == 1).all()
    assert not counts[times > 3.1].any()


def test_weak_sightings_add_up_and_a_lone_one_fades():
    script = [(view(), sighted((60, WEAK), *[(200, WEAK + 0.9)] * (n == 12))) for n in range(25)]
    assert not should_cover(WEAK, 3)
    assert should_cover(WEAK + 0.9, 3)
    assert xs(track(script)) == [[60]] * 25


@pytest.mark.parametrize("order", [1, -1])
def test_a_face_stays_covered_while_it_is_turned_away(order):
    glimpses = [(view(), sighted(*[(100, WEAK)] * (n % 4 == 3))) for n in range(20)]
    assert xs(track(glimpses)) == [[]] * 20
    script = [(view(), sighted((100, STRONG)))] * 3 + glimpses
    assert xs(track(script[::order])[::order])[:17] == [[100]] * 17


def test_a_clear_face_on_a_single_frame_is_covered():
    covered = track([(view(), sighted(*[(100, 1.5)] * (n == 9))) for n in range(20)])
    assert xs(covered)[9] == [100]


@pytest.mark.parametrize("speed", [3, 30, 70])
def test_an_unseen_face_moves_with_the_camera(speed):
    path = [230 - speed * n for n in range(4)]
    script = [(view(speed * n), sighted(*[(x, STRONG)] * (n == 1))) for n, x in enumerate(path)]
    assert xs(track(script)) == [[pytest.approx(x, abs=4)] for x in path]


def test_an_unseen_face_moves_with_its_subject():
    path = [60 + 5 * n for n in range(7)]
    script = [(scenes.picture((x, 80)), sighted(*[(x, STRONG)] * (x == 60))) for x in path]
    assert xs(track(script)) == [[pytest.approx(x, abs=5)] for x in path]


def test_masks_stop_at_a_cut_in_both_directions():
    script = [(view(0), sighted((60, STRONG)))] * 10 + [(view(900), sighted((200, STRONG)))] * 10
    assert xs(track(script)) == [[60]] * 10 + [[200]] * 10


@pytest.mark.parametrize(
    "flash", [np.full_like(view(), 255), (view() * 1.9).clip(0, 255).astype("u1")]
)
def test_a_flash_drops_no_mask(flash):
    steady = [(view(), sighted((100, STRONG)))] * 8
    covered = track([*steady, (flash, sighted()), (flash, sighted()), *steady])
    assert xs(covered) == [[pytest.approx(100, abs=3)]] * 18


def test_jitter_is_smoothed():
    script = [(view(), sighted((100 + 2 * (-1) ** n, STRONG))) for n in range(20)]
    assert np.ptp(xs(track(script))[3:-3]) <= 1


def test_a_second_box_on_a_face_does_not_split_its_track():
    xyxy = np.array([[60, 40, 140, 140], [75, 70, 125, 135]], float)
    twice = Sightings(xyxy, np.array([STRONG, STRONG - 2]), np.zeros(2))
    once = Sightings(xyxy[:1], np.array([STRONG]), np.zeros(1))
    covered = track([(view(), twice if 10 <= n < 14 else once) for n in range(30)])
    assert len({number for faces in covered for number in faces.tracks}) == 1


def test_people_who_cross_get_new_tracks():
    covered = track(
        [(view(), sighted((40 + 4 * n, STRONG), (200 - 4 * n, STRONG))) for n in range(40)]
    )
    assert len(covered[0]) == len(covered[-1]) == 2
    assert not {*covered[0].tracks} & {*covered[-1].tracks}


@pytest.mark.parametrize("frame", [4, 5])
@pytest.mark.parametrize("side", [40, 96])
def test_a_face_that_shows_for_one_frame_of_a_still_scene_is_hidden(frame, side):
    frames = [scenes.picture(*[(120, 80)] * (n == frame), side=side) for n in range(9)]
    assert scenes.is_hidden(list(anonymize_frames(frames, fps=60))[frame], (120, 80), side)


@pytest.mark.parametrize("workers", [1, 2, 8])
def test_arrays_come_back_within_a_second(workers):
    given = []
    frames = (given.append(n) or view(n) for n in range(60))
    covered = anonymize_frames(frames, fps=25, workers=workers)
    assert max(len(given) - n for n, _ in enumerate(covered)) <= 25


def examined(pictures, fps=25):
    return [n for n, turn in enumerate(turns(pictures, fps, REST_S)) if turn.focus is not None]


def test_a_calm_shot_is_examined_now_and_then_and_at_both_ends():
    assert examined([view(n) for n in range(8)] + [view(900)] * 3) == [0, 3, 6, 7, 8, 10]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ("IBBBPBBBPBBBP", [0, 4, 8, 12]),
        ("IBPBBBPBBBPB", [0, 5, 10, 11]),
        ("I" + "B" * 10, [0, 5, 10]),
    ],
)
def test_an_examination_waits_a_little_for_a_better_coded_frame(kinds, expected):
    pages = [Page(view(), "RGB", n / 25, still=False) for n in range(len(kinds))]
    for page, kind in zip(pages, kinds, strict=True):
        page.coarsely_coded = kind == "B"
    found = [n for n, turn in enumerate(schedule(pages, REST_S)) if turn.focus is not None]
    assert found == expected


def test_every_frame_of_a_fast_pan_or_a_slow_film_is_examined():
    assert examined([view(30 * n) for n in range(6)]) == list(range(6))
    assert examined([view()] * 6, fps=10) == list(range(6))


@pytest.mark.parametrize("seed", range(6))
def test_a_small_face_that_flickers_in_a_quiet_corner_is_examined(seed):
    rng = np.random.default_rng(seed)
    frame, x, y = rng.integers((1, 500, 30), (8, 930, 510))
    walker = [(100 + 6 * n, 270) for n in range(9)]
    pictures = [scenes.picture(nose, size=(960, 540)) for nose in walker]
    pictures[frame][y - 12 : y + 12, x - 12 : x + 12] = scenes.head(48)[12:36, 12:36]
    assert holds(list(turns(pictures, 25, REST_S))[frame].focus, np.array([x, y]))


@pytest.mark.parametrize("first", range(6, 9))
def test_a_face_is_covered_on_the_unexamined_frames_around_its_sightings(first):
    shows = [first <= n < first + 7 for n in range(22)]
    script = [(view(2 * n), sighted(*[(150 - 2 * n, 1.0)] * now)) for n, now in enumerate(shows)]
    covered = xs(track(script, rest_s=REST_S))[first : first + 7]
    assert covered == [[pytest.approx(150 - 2 * n, abs=2)] for n in range(first, first + 7)]


def test_a_doubtful_face_stays_covered_while_it_slides_out_of_the_picture():
    path = range(75, -12, -3)
    script = [(view(3 * n), sighted(*[(x, WEAK + 0.3)] * (x > 9))) for n, x in enumerate(path)]
    assert [len(faces) for faces in track(script)] == [1] * len(path)


@pytest.mark.parametrize("side", [40, 96])
def test_a_time_lapse_shows_nobody(side):
    noses = np.random.default_rng(0).integers(50, (590, 310), (20, 2)).tolist()
    frames = [scenes.picture(nose, size=(640, 360), side=side) for nose in noses]
    for rgb, nose in zip(anonymize_frames(frames, fps=30), noses, strict=True):
        assert scenes.is_hidden(rgb, nose, side)
