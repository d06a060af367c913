import numpy as np
import pytest
from hypothesis import given

from anonymizer.core.masks import Masks, Shape
from anonymizer.render.shapes import coverage
from tests.anonymizer.render.canvases import HEIGHT, WIDTH, boxes, masks_of, under

SIZE = WIDTH, HEIGHT


@given(boxes)
def test_an_ellipse_hides_the_pixels_that_it_touches_and_no_others(box):
    left, top, right, bottom = box
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    centre_x, centre_y = (left + right) / 2, (top + bottom) / 2
    nearest = np.hypot(
        (np.clip(centre_x, x, x + 1) - centre_x) / (right - centre_x),
        (np.clip(centre_y, y, y + 1) - centre_y) / (bottom - centre_y),
    )
    hidden = coverage(Masks.of(box), SIZE)
    assert (hidden[nearest < 0.99999] == 255).all()
    assert not hidden[nearest > 1.00001].any()


@given(boxes)
def test_a_rectangle_hides_exactly_its_box(box):
    left, top, right, bottom = np.maximum(box, 0)
    expected = np.zeros((HEIGHT, WIDTH), np.uint8)
    expected[top:bottom, left:right] = 255
    hidden = coverage(Masks.of(box, Shape.RECTANGLE), SIZE)
    np.testing.assert_array_equal(hidden, expected, strict=True)


def test_a_rounded_rectangle_spares_only_its_corners():
    hidden = coverage(Masks.of([8, 12, 88, 52], Shape.ROUNDED_RECTANGLE), SIZE) > 0
    assert hidden[22:42, 8:88].all()
    assert hidden[12:52, 18:78].all()
    assert not hidden[[12, 12, 51, 51], [8, 87, 8, 87]].any()
    assert hidden.sum() == pytest.approx(80 * 40 - (4 - np.pi) * 10**2, rel=0.015)


@given(masks_of())
def test_coverage_is_what_a_solid_cover_paints(masks):
    np.testing.assert_array_equal(coverage(masks, SIZE) > 0, under("rgb", masks)[0])


def test_no_masks_hide_nothing():
    assert not coverage(Masks.of(), SIZE).any()
