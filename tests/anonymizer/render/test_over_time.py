from itertools import pairwise

import numpy as np
import pytest

from anonymizer import anonymize_frames
from anonymizer.core.masks import Masks, Shape
from anonymizer.render.painter import Painter
from anonymizer.render.shapes import coverage
from tests import scenes
from tests.anonymizer.render.canvases import HEIGHT, MAGENTA, WIDTH, noisy, paint

FACE, NONE = Masks.of([28, 10, 68, 54]), Masks.of()
HIDDEN = coverage(FACE, (WIDTH, HEIGHT))[..., None] > 0


def middles(greys, style="blur"):
    painter = Painter(style, MAGENTA)
    return [
        paint(np.where(HIDDEN, grey, (40, 40, 40)), FACE, style, painter, step / 25)[32, 48, 1]
        for step, grey in enumerate(greys)
    ]


@pytest.mark.parametrize("style", ["blur", "pixelate"])
@pytest.mark.parametrize("grey", range(140, 150))
def test_the_colour_holds_still_through_flicker(style, grey):
    assert len(set(middles([grey, grey + 1, grey - 1] * 3, style))) == 1


def test_a_slow_change_of_light_is_followed_without_visible_steps():
    shown = middles(np.linspace(120, 160, 100))
    assert shown[-1] - shown[0] > 30
    assert np.abs(np.diff(shown)).max() <= 4


def test_a_frame_painted_alone_has_nearly_the_colours_of_the_render():
    greys = [120, 121, 124, 126, 127, 220, 220, 90, 93, 96]
    alone = [middles([grey])[0] for grey in greys]
    np.testing.assert_allclose(middles(greys), alone, atol=12)


def after_a_mask(style, masks, times_s):
    """How much each later frame is changed, and whether the painter asked for it."""
    rgb, painter = noisy("rgb").planes[0], Painter(style, MAGENTA)
    paint(rgb, masks, painter=painter)
    asked, changes = [], []
    for time_s in times_s:
        asked.append(painter.is_fading)
        changes.append(np.abs(paint(rgb, NONE, painter=painter, time_s=time_s) - rgb).mean())
    return asked, changes


def test_a_blur_fades_out_after_its_mask_ends():
    asked, changes = after_a_mask("blur", FACE, np.arange(1, 8) / 25)
    assert all(earlier > later for earlier, later in pairwise(changes[:5]))
    assert changes[4:] == [0, 0, 0]
    assert asked == [True] * 5 + [False] * 2


@pytest.mark.parametrize(
    ("style", "shape", "time_s"),
    [
        ("solid", Shape.ELLIPSE, 0.04),
        ("pixelate", Shape.ELLIPSE, 0.04),
        ("blur", Shape.RECTANGLE, 0.04),
        ("blur", Shape.ELLIPSE, 0),
        ("blur", Shape.ELLIPSE, -1),
    ],
)
def test_nothing_else_lingers(style, shape, time_s):
    assert after_a_mask(style, Masks.of(FACE.xyxy, shape), [time_s])[1] == [0]


def test_a_fading_mask_uncovers_nothing_of_one_that_overlaps_it():
    def second_frame(secret):
        rgb, painter = noisy("rgb").planes[0], Painter("blur", MAGENTA)
        paint(rgb, FACE, painter=painter)
        rgb[28:40, 40:80] = secret
        plate = Masks.of([36, 24, 84, 44], Shape.ROUNDED_RECTANGLE, key=7)
        return paint(rgb, plate, painter=painter, time_s=0.04)

    np.testing.assert_array_equal(second_frame(0), second_frame(255))


def test_no_mask_fades_over_a_cut():
    other_shot = 255 - scenes.backdrop(seed=5)
    after = [*anonymize_frames([*scenes.walk(8), *[other_shot] * 4], 25)]
    assert scenes.is_hidden(after[7], scenes.nose_at(7))
    np.testing.assert_array_equal(after[8], other_shot)


@pytest.mark.parametrize("fps", [None, 25])
def test_raising_the_cost_ratio_never_uncovers_a_pixel(fps):
    frames = [scenes.picture((60 + step, 70), (170, 90), side=40 - 2 * step) for step in range(14)]

    def painted(ratio):
        after = anonymize_frames(frames, fps, cost_ratio=ratio, style="solid", color="ff00ff")
        return (np.array([*after]) == MAGENTA).all(axis=-1)

    masks = [painted(ratio) for ratio in (1, 3, 30, 1e9)]
    assert masks[0].any()
    assert not masks[-1].all()
    assert all((higher >= lower).all() for lower, higher in pairwise(masks))
