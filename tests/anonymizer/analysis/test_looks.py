import numpy as np
import pytest

from anonymizer import Boxes, Picture
from anonymizer.analysis.detectors.looks import WideLook, crops_around
from anonymizer.analysis.detectors.verdicts import CHEAP, COSTLY, Verdicts
from anonymizer.core.boxes import iou
from tests import scenes


def looks_taken(patience, verdict, steps):
    """Whether a look is taken at each `(time_s, left, score)` of one candidate."""
    verdicts, asked = Verdicts(patience), []

    def judge(xyxy):
        asked.append(len(xyxy))
        return Boxes.of(xyxy, [verdict] * len(xyxy))

    for time_s, left, score in steps:
        judged = verdicts.on(Boxes.of([left, 0, left + 30, 30], [score]), time_s, judge)
        assert judged.scores.tolist() == [verdict]
    return asked


def test_a_verdict_is_reused_only_for_the_same_candidate_and_only_briefly():
    steps = [(0, 0, 0), (0.04, 2, 0.1), (0.08, 4, 2), (0.12, 90, 2), (9, 90, 2)]
    assert looks_taken(CHEAP, -4, steps) == [1, 0, 1, 1, 1]


@pytest.mark.parametrize(("verdict", "looks"), [(5, 1), (-6, 2), (-2, 4)])
def test_a_costly_verdict_follows_its_candidate_unless_it_is_doubtful(verdict, looks):
    steps = [(n / 12, 8 * n, n % 2) for n in range(16)]
    assert sum(looks_taken(COSTLY, verdict, steps)) == looks


def test_the_back_of_a_head_is_judged_again_as_soon_as_it_turns():
    assert looks_taken(COSTLY, -6, [(0, 0, -2), (0.1, 0, -3.9), (0.2, 0, 0)]) == [1, 0, 1]


def test_a_standing_verdict_redraws_the_box_only_while_it_is_fresh():
    verdicts, box = Verdicts(COSTLY), Boxes.of([0, 0, 30, 30], [0])
    judged = [
        verdicts.on(box, at_s, lambda b: Boxes.of(b + 2, [5] * len(b))) for at_s in (0, 0.3, 1)
    ]
    assert [one.xyxy[0, 0] for one in judged] == [2, 2, 0]


def test_a_crop_is_black_beyond_the_picture():
    picture = Picture(np.full((32, 32, 3), 200, np.uint8))
    (crop,) = crops_around(picture, np.array([[0.0, 0, 32, 32]]), 3, 96)
    np.testing.assert_array_equal(crop, np.pad(picture.rgb, ((32, 32), (32, 32), (0, 0))))


def test_the_wide_look_settles_doubts_and_never_doubts_a_sure_face():
    face, sure, doubtful = [98, 50, 142, 106], [180, 20, 220, 70], [10, 80, 50, 130]
    proposed = Boxes.of([np.add(face, 5), sure, doubtful], [0, 6, 0])
    found = WideLook().detect(Picture(scenes.picture((120, 80))), {"second-look": proposed})
    on_face, on_sure = iou(np.array([face, sure]), found.xyxy) > 0.7
    assert found.scores[on_face] > 2
    assert found.scores[on_sure] == 6
    assert (found.scores[~on_face & ~on_sure] < -2).all()
