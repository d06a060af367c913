"""The tracker, on scripted sightings over real pictures."""

from itertools import count

import numpy as np
import pytest

from anonymizer import anonymize_frames
from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.analysis.tracking.schedule import schedule
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S
from anonymizer.analysis.tracking.tracker import Tracker
from anonymizer.core.boxes import centres
from anonymizer.media.photo.page import Page
from anonymizer.plan.decision import Decision
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser
from anonymizer.targets.face import STAKES
from calibration.video.study import unfitted
from tests import scenes

WORLD = scenes.backdrop((1400, 160), seed=1)
STRONG, WEAK = 6.0, -1.5
SEARCHES = load_analyser(Settings()).searches
# How much agreement adds is fitted, and for some sizes the shipped rule adds next to nothing.
UNFITTED = [unfitted(search) for search in SEARCHES]
REST_S = SEARCHES[0].ensemble.rest_s


def view(left=0):
    return WORLD[:, left : left + 256].copy()


def sightings(xyxy, staked):
    """Evidence is given with the stakes added, as the decision sees it."""
    xyxy = np.reshape(xyxy, (-1, 4)).astype(float)
    return Sightings(xyxy, staked - STAKES.logs(xyxy, still=False), np.zeros(len(xyxy)))


def sighted(*faces):
    """Each face is its centre's x, and its evidence."""
    return sightings([(x - 15, 60, x + 15, 100) for x, _ in faces], [e for _, e in faces])


def visits(pictures, fps, rest_s):
    pages = [Page(rgb, "RGB", index / fps, still=False) for index, rgb in enumerate(pictures)]
    return schedule(pages, rest_s)


def track(script, fps=25, rest_s=0, searches=SEARCHES):
    """The covered faces of each `(picture, sightings)`."""
    tracker, decided = Tracker(searches, count(1)), []
    for index, visit in enumerate(visits([rgb for rgb, _ in script], fps, rest_s)):
        decided += tracker.step(visit, [script[index][1]] if len(visit.foci) else [])
        assert index - len(decided) < LOOK_AHEAD_S * fps
    decided += tracker.flush()
    assert len(decided) == len(script)
    return [faces[Decision(3)(faces).covered] for faces in decided]


def xs(covered):
    return [centres(faces.xyxy)[:, 0].tolist() for faces in covered]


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
    assert xs(track(script, searches=UNFITTED)) == [[60]] * 25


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
    twice = sightings(xyxy, [STRONG, STRONG - 2])
    once = sightings(xyxy[:1], [STRONG])
    covered = track([(view(), twice if 10 <= n < 14 else once) for n in range(30)])
    assert len({number for faces in covered for number in faces.track}) == 1


def test_people_who_cross_get_new_tracks():
    covered = track(
        [(view(), sighted((40 + 4 * n, STRONG), (200 - 4 * n, STRONG))) for n in range(40)]
    )
    assert len(covered[0]) == len(covered[-1]) == 2
    assert not {*covered[0].track} & {*covered[-1].track}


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


@pytest.mark.parametrize("first", range(6, 9))
def test_a_face_is_covered_on_the_unexamined_frames_around_its_sightings(first):
    shows = [first <= n < first + 7 for n in range(22)]
    script = [(view(2 * n), sighted(*[(150 - 2 * n, 1.0)] * now)) for n, now in enumerate(shows)]
    covered = xs(track(script, rest_s=REST_S))[first : first + 7]
    assert covered == [[pytest.approx(150 - 2 * n, abs=2)] for n in range(first, first + 7)]


def test_a_doubtful_face_stays_covered_while_it_slides_out_of_the_picture():
    path = range(75, -12, -3)
    script = [(view(3 * n), sighted(*[(x, WEAK + 0.3)] * (x > 9))) for n, x in enumerate(path)]
    assert [len(faces) for faces in track(script, searches=UNFITTED)] == [1] * len(path)


@pytest.mark.parametrize("side", [40, 96])
def test_a_time_lapse_shows_nobody(side):
    noses = np.random.default_rng(0).integers(50, (590, 310), (20, 2)).tolist()
    frames = [scenes.picture(nose, size=(640, 360), side=side) for nose in noses]
    for rgb, nose in zip(anonymize_frames(frames, fps=30), noses, strict=True):
        assert scenes.is_hidden(rgb, nose, side)
