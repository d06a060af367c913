"""Nothing under a mask reaches the output, except through one rounded colour per ellipse."""

from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer.core.masks import Masks, Shape
from anonymizer.render.cells import SWEPT_ABOVE
from anonymizer.render.fill import Fill
from anonymizer.render.painter import Painter
from anonymizer.render.shapes import coverage
from tests import scenes
from tests.anonymizer.render.canvases import (
    FORMATS,
    FULL,
    HEIGHT,
    MAGENTA,
    STYLES,
    WIDTH,
    covered,
    masks_of,
    noisy,
    paint,
    under,
)

FILLED = ["blur", "pixelate"]


def assert_blind(name, masks, style, secret=None):
    """Other samples under the `secret` masks give the very same output."""
    first, second = noisy(name), noisy(name)
    places = under(name, masks if secret is None else secret)
    for plane, other, hidden in zip(second.planes, noisy(name, 1).planes, places, strict=True):
        plane[hidden] = other[hidden]
    outputs = (covered(canvas, masks, style).planes for canvas in (first, second))
    for one, another in zip(*outputs, strict=True):
        np.testing.assert_array_equal(one, another)


@pytest.mark.parametrize("name", FORMATS)
@given(masks=masks_of(), style=st.sampled_from(FILLED))
def test_given_the_mean_colours_no_hidden_sample_has_any_say(name, masks, style):
    with patch.object(Fill, "colours", lambda fill: np.full((len(fill), 3), 0.4)):
        assert_blind(name, masks, style)


def test_a_throng_of_overlapping_masks_hides_as_well_as_a_few():
    corners = np.random.default_rng(0).integers(-4, 92, (SWEPT_ABOVE * 2, 2)) // (1, 2)
    masks = Masks.of(np.hstack([corners, corners + 3]), Shape.RECTANGLE)
    assert_blind("rgb", masks, "blur")


@pytest.mark.parametrize("name", ["rgb", "420", "anamorphic 420"])
@given(masks=masks_of(), style=st.sampled_from(STYLES))
def test_plates_and_zones_give_nothing_away_even_where_a_face_overlaps_them(name, masks, style):
    assert_blind(name, masks, style, secret=masks[masks.shape != Shape.ELLIPSE])


@pytest.mark.parametrize("style", FILLED)
@pytest.mark.parametrize("shape", [Shape.ROUNDED_RECTANGLE, Shape.RECTANGLE])
def test_every_frame_along_a_track_is_the_same_whatever_the_characters(style, shape):
    def track(text):
        painter = Painter(style, MAGENTA)
        for step in range(12):
            rgb, x = noisy("rgb", step).planes[0], 6 + 2 * step
            rgb[24:40, x : x + 56] = 240
            cv2.putText(rgb[24:40, x : x + 56], text, (2, 13), 0, 0.45, (0, 0, 0))
            masks = Masks.of([x - 2 - step % 3, 22, x + 58, 42 + step % 2], shape)
            yield paint(rgb, masks, painter=painter, time_s=step / 25)

    np.testing.assert_array_equal([*track("WM 808")], [*track("I 1")])


@pytest.mark.parametrize("style", FILLED)
def test_a_face_and_its_mirror_image_get_the_same_cover(style):
    masks, rgb = Masks.of([24, 24, 72, 72]), scenes.head()
    hidden = coverage(masks, (96, 96))[..., None] > 0
    mirrored = np.where(hidden, rgb[::-1, ::-1], rgb)
    np.testing.assert_array_equal(paint(rgb, masks, style), paint(mirrored, masks, style))


def test_the_colour_is_rounded():
    masks = Masks.of([24, 8, 72, 56])
    hidden = coverage(masks, (WIDTH, HEIGHT))[..., None] > 0
    covers = {
        paint(np.where(hidden, grey, (20, 20, 20)), masks).tobytes() for grey in range(100, 164)
    }
    assert 4 <= len(covers) <= 12


@pytest.mark.parametrize("style", STYLES)
def test_samples_that_are_not_numbers_leave_no_trace(style):
    canvas, masks = noisy("grey float"), Masks.of([24, 8, 72, 56])
    canvas.planes[0][24:40, 40:56:2], canvas.planes[0][30, 41] = np.nan, np.inf
    assert np.isfinite(covered(canvas, masks, style).planes[0]).all()


def covered_alpha(alpha, masks, style):
    canvas = replace(noisy("rgb"), alpha=alpha.astype(np.uint8)[..., None])
    return covered(canvas, masks, style).alpha[..., 0]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("contrast", [1, 0.1])
def test_a_face_drawn_in_transparency_is_made_opaque(style, contrast):
    masks = Masks.of([24, 8, 72, 56])
    alpha = (scenes.head()[16:80, :, 1] * contrast).astype(np.uint8)
    expected = np.maximum(alpha, coverage(masks, (WIDTH, HEIGHT)))
    np.testing.assert_array_equal(covered_alpha(alpha, masks, style), expected)


@pytest.mark.parametrize("row", [np.arange(WIDTH) * 2, np.where(np.arange(WIDTH) < 50, 255, 96)])
def test_plain_transparency_runs_on_through_a_mask_without_its_faint_detail(row):
    alpha = np.broadcast_to(row, FULL)
    marked = alpha.copy()
    marked[28:36, 40:44] -= 1
    np.testing.assert_array_equal(covered_alpha(marked, Masks.of([24, 8, 72, 56]), "blur"), alpha)
