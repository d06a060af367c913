"""The linker, on scripted regions over drawn figures."""

from itertools import count

import numpy as np
import pytest

from anonymizer.analysis.persons.linker import Linker
from anonymizer.analysis.persons.parts import with_parts_joined
from anonymizer.core.regions import Moment, Regions
from anonymizer.media.photo.page import Page

SIZE, FPS, SURE = (480, 240), 25, 8
RED, BLUE = (200, 30, 30), (30, 30, 200)


def figure(x, shirt, track=None, evidence=SURE):
    """Without a `track`, nothing detects the face."""
    return x, shirt, track, evidence


def linked(script, shots=None):
    """Each frame's regions. Later figures stand in front."""
    linker, results = Linker(count(1000)), []
    for number, figures in enumerate(script):
        rgb = np.full((*SIZE[::-1], 3), 120, np.uint8)
        for x, shirt, _, _ in figures:
            if shirt:
                rgb[40:80, x - 16 : x + 16], rgb[85:170, x - 32 : x + 32] = (220, 170, 140), shirt
        found = [(x, track, evidence) for x, _, track, evidence in figures if track]
        xs, tracks, evidence = np.reshape(found, (-1, 3)).T
        moment = Moment(SIZE, number, number / FPS, shot=shots[number] if shots else 0, still=False)
        xyxy = xs[:, None] * (1, 0, 1, 0) + (-16, 40, 16, 80)
        regions = Regions.of(moment, xyxy, evidence, track=tracks)
        results.append(linker.step(Page(rgb, "RGB", still=False), regions))
    return results


def people(frames):
    return {person for regions in frames for person in regions.person.tolist()}


def test_a_person_who_turns_away_stays_covered_and_comes_back_as_themselves():
    script = [[figure(100, RED, 1)]] * 25 + [[figure(100 + n, RED)] for n in range(75)]
    frames = linked(script + [[figure(175, RED, 2)]] * 10)
    assert people(frames) == {1}
    places = [regions.xyxy[:, ::2].mean() for regions in frames[25:100] if regions.evidence >= 0]
    assert places == pytest.approx(range(100, 175), abs=8)


def test_no_mask_stays_behind_when_a_person_has_gone():
    assert not any(linked([[figure(100, RED, 1)]] * 25 + [[]] * 10)[25:])


@pytest.mark.parametrize("track", [1, 2])
@pytest.mark.parametrize("gap", [0, 20])
def test_someone_else_in_the_same_place_is_another_person(track, gap):
    frames = linked([[figure(100, RED, 1)]] * 25 + [[]] * gap + [[figure(100, BLUE, track)]] * 40)
    assert not people(frames[:25]) & people(frames[25 + gap :])


def test_nobody_is_linked_across_a_cut():
    script = [[figure(100, RED, 1)]] * 25 + [[figure(100, RED, 2)]] * 25
    assert people(linked(script, shots=[0] * 25 + [1] * 25)[25:]) == {2}


def crossing(left_shirt, right_shirt):
    """Both get new tracks as they meet, and again as they part."""
    stages = [0 if n < 36 else 2 if n < 44 else 4 for n in range(80)]
    return linked(
        [
            [figure(80 + 4 * n, left_shirt, 1 + stage), figure(400 - 4 * n, right_shirt, 2 + stage)]
            for n, stage in enumerate(stages)
        ]
    )


def test_people_who_cross_keep_their_numbers():
    frames = crossing(RED, BLUE)
    assert frames[-1].person.tolist() == frames[0].person.tolist() == [1, 2]


def test_people_who_look_alike_are_never_taken_for_each_other():
    for regions in crossing(RED, RED)[48:]:
        first, second = regions[regions.seen].person
        assert first != 2
        assert second != 1


def test_a_doubtful_box_on_a_face_is_that_persons_unless_it_came_from_elsewhere():
    host = figure(100, RED, 1)
    born_there = linked([[host]] * 10 + [[host, figure(112, None, 2, -2)]] * 5)
    walked_in = linked([[host, figure(170 - 4 * n, None, 2, -2)] for n in range(16)])
    assert born_there[-1].person.tolist() == [1, 1]
    assert walked_in[-1].person.tolist() == [1, 2]


def test_two_boxes_on_one_face_are_one_person():
    doubled = [figure(100, RED, 2), figure(102, None, 3)]
    script = [[figure(100, RED, 1)]] * 25 + [doubled] * 3 + [[figure(100, RED, 4)]] * 5
    assert people(linked(script)) == {1}


def test_in_company_a_second_box_on_a_face_stays_someone_elses():
    script = [[figure(160, BLUE, 2), figure(100, RED, 1)]] * 25
    hidden_behind = linked(script + [[figure(102, None, 3), figure(100, RED, 1)]] * 3)
    assert hidden_behind[-1][hidden_behind[-1].seen].person.tolist() == [3, 1]


def test_a_faint_face_whose_track_is_renumbered_stays_one_person():
    assert people(linked([[figure(100, RED, 1 + n // 6, evidence=1)] for n in range(24)])) == {1}


@pytest.mark.parametrize(("x", "evidence", "person"), [(110, 4, 1), (110, 7, 2), (120, 4, 2)])
def test_a_likely_box_is_a_part_only_if_centred_on_a_far_likelier_face(x, evidence, person):
    host = figure(100, RED, 1, evidence=10)
    frames = linked([[host]] * 5 + [[host, figure(x, None, 2, evidence)]] * 5)
    assert frames[-1].person.tolist() == [1, person]


def test_in_a_photo_a_doubtful_box_on_a_face_is_that_persons():
    boxes = [(0, 0, 40, 40), (15, 10, 50, 45), (60, 0, 100, 40), (10, 10, 30, 20)]
    regions = Regions.of(Moment(SIZE), boxes, [SURE, -1, -1, -1], kind=[0, 0, 0, 1])
    assert with_parts_joined(regions).person.tolist() == [1, 1, 3, 4]


def test_a_part_stays_its_persons_when_both_tracks_are_renumbered():
    script = [[figure(100, RED, 1 + n), figure(110, None, 2 + n, 1)] for n in [0] * 20 + [2] * 5]
    assert people(linked(script)) == {1}
