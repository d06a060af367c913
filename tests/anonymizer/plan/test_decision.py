import numpy as np
import pytest

from anonymizer.core.masks import Shape
from anonymizer.core.regions import Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.plan.doubts import DoubtFinder
from anonymizer.plan.edits import Drawing, KeepVisible, Verdict, by_key


def faces(*rows, frame=0):
    """Each row is a track, its mask's left edge, its evidence, and whether it was seen."""
    tracks, lefts, evidence, seen = np.reshape(rows, (-1, 4)).T
    return Regions.of(
        Moment((300, 200), frame, frame / 10, still=False),
        lefts[:, None] * (1, 0, 1, 0) + (0, 50, 40, 90),
        evidence,
        seen=seen,
        track=tracks,
        takes_stakes=False,
        takes_margin=False,
    )


@pytest.mark.parametrize(("other_left", "covered"), [(150, [2]), (20, [1, 2])])
def test_where_a_visible_face_meets_a_covered_one_covering_wins(other_left, covered):
    decision = Decision(3, edits=by_key([KeepVisible(1)]))
    assert decision(faces((1, 10, 5, 1), (2, other_left, 5, 1))).masks.key.tolist() == covered


def test_a_verdict_overrides_the_evidence():
    decision = Decision(3, edits=by_key([Verdict(1, "false"), Verdict(2, "cover")]))
    assert decision(faces((1, 10, 5, 1), (2, 150, -9, 1))).masks.key.tolist() == [2]


def test_a_drawing_moves_evenly_between_its_boxes():
    drawing = Drawing(0, Shape.ELLIPSE, (2, 6), ((0, 0, 10, 10), (40, 0, 50, 30)))
    decision = Decision(3, edits=by_key([drawing]))
    boxes = [decision(faces(frame=frame)).masks.xyxy.tolist() for frame in (1, 4, 7)]
    assert boxes == [[], [[20, 0, 30, 20]], []]


def test_doubts_are_named_timed_and_ranked():
    finder, decision = DoubtFinder(3), Decision(3)
    for frame in range(30):
        regions = faces(
            (1, 10, -1.3, 1),
            (2, 60, 5, not 10 <= frame < 20),
            (3, 110, 5 if frame < 25 else -3, frame < 25),
            (4, 160, 5, 1),
            (5, 210, -9, 1),
            frame=frame,
        )
        finder.step(decision(regions))
    assert [(d.track, d.kind, d.start_s, d.end_s) for d in finder.flush()] == [
        (1, "near miss", 0, 2.9),
        (3, "lost track", 2.5, 2.9),
        (2, "bridged gap", 1, 1.9),
    ]


def test_faint_doubts_in_video_are_dropped_and_one_place_is_one_doubt():
    finder, decision = DoubtFinder(3), Decision(3)
    for frame in range(10):
        rows = (1, 10, -1.2, 1), (2, 35, -1.3, 1), (3, 150, -4, 1)
        finder.step(decision(faces(*rows, frame=frame)))
    assert [doubt.track for doubt in finder.flush()] == [1]
