import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from anonymizer import AnonymizerError, anonymize, anonymize_frames
from anonymizer.core.places import Point, Zone
from tests import scenes

SIZE, LEFT, RIGHT = (400, 200), (70, 70), (280, 70)


@pytest.fixture
def pair(tmp_path):
    return scenes.write_video(tmp_path / "in.mp4", [scenes.picture(LEFT, RIGHT, size=SIZE)] * 12)


@pytest.mark.parametrize("keep", [["75,66@0.3"], "75, 66 @ 0:00.3", [(75, 66, 0.3)]])
def test_the_person_at_a_point_is_visible_on_every_frame_and_nobody_else_is(pair, keep):
    report = anonymize(pair, output := pair.with_name("out.mp4"), keep=keep)
    hidden = {
        (scenes.is_hidden(f, LEFT), scenes.is_hidden(f, RIGHT)) for f in scenes.read_video(output)
    }
    assert hidden == {(False, True)}
    assert (report.files[0].people, report.files[0].device) == (1, "cpu")


def test_a_point_on_a_photo_needs_no_time_and_is_saved_in_the_plan(tmp_path):
    Image.fromarray(scenes.picture(LEFT, RIGHT, size=SIZE)).save(source := tmp_path / "in.png")
    plan = tmp_path / "in.plan"
    anonymize(source, tmp_path / "a.png", keep=[RIGHT], zone=["0,150,40,190"], save_plan=plan)
    anonymize(source, tmp_path / "b.png", plan=plan)
    direct, planned = (np.array(Image.open(tmp_path / name)) for name in ("a.png", "b.png"))
    assert (scenes.is_hidden(direct, LEFT), scenes.is_hidden(direct, RIGHT)) == (True, False)
    np.testing.assert_array_equal(planned, direct)


@pytest.mark.parametrize("point", [LEFT, (*LEFT, 0)])
def test_a_point_among_pages_is_on_the_first(tmp_path, point):
    page = Image.fromarray(scenes.picture(LEFT, size=SIZE))
    page.save(source := tmp_path / "in.tif", save_all=True, append_images=[page])
    (visible,) = anonymize(source, keep=[point]).files[0].left_visible
    assert (visible.frame, visible.frames) == (0, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"keep": "180,180@0.1"},
            r"nobody is at 180,180@0.1; the nearest faces are at 2\d\d,\d+ and",
        ),
        ({"keep": "70,70"}, "say when"),
        ({"keep": "70,70@9"}, "outside its 0.48 s"),
        ({"zone": "500,0,600,50"}, "outside the picture"),
        ({"zone": "0,0,50,50@3-4"}, "ends before"),
        ({"zone": "0.1,0.1,0.5,0.5"}, "in pixels"),
    ],
)
def test_a_point_or_zone_that_does_nothing_is_an_error(pair, options, cause):
    with pytest.raises(AnonymizerError, match=cause):
        anonymize(pair, **options)
    assert list(pair.parent.iterdir()) == [pair]


def test_a_zone_covers_every_frame_that_shows_during_its_time():
    frames = [scenes.backdrop()] * 6
    covered = anonymize_frames(frames, fps=2, zone=["10,20,50,60@0.7-1.5"], style="solid")
    assert [not rgb[20:60, 10:50].any() for rgb in covered] == [0, 1, 1, 1, 0, 0]


@given(st.integers(-999, 999), st.integers(2, 999), st.integers(0, 10**7), st.booleans())
def test_points_and_zones_are_read_back_as_they_are_written(x, side, ms, has_end):
    zone = Zone((x, x, x + side, x + side), ms / 1000, ms / 500 if has_end else math.inf)
    assert Zone.parse(str(zone)) == zone
    assert Point.parse(str(Point(x, side, ms / 1000))) == Point(x, side, ms / 1000)
