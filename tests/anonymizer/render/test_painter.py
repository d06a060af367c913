import cv2
import numpy as np
import pytest
from hypothesis import given
from skimage import data

from anonymizer.core.canvas import Canvas, Coding
from anonymizer.core.masks import Masks, Shape
from anonymizer.core.regions import Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.render.dice import Dice
from anonymizer.render.painter import Painter
from anonymizer.render.shapes import coverage
from tests.anonymizer.render.canvases import (
    FORMATS,
    FULL,
    HEIGHT,
    MAGENTA,
    STYLES,
    WIDTH,
    as_rgb,
    covered,
    masks_of,
    noisy,
    paint,
    plain,
)

SIZE = WIDTH, HEIGHT
SKIN, WALL = (200, 150, 120), (60, 90, 130)
FACE = Masks.of([28, 10, 68, 54])
COLOURED = [name for name in FORMATS if "grey" not in name]
FAR = 2**30


def portrait(masks=FACE):
    """A mask has a margin around its face."""
    faces = Masks.of(masks.xyxy + np.array([3, 3, -3, -3]))
    return np.where(coverage(faces, SIZE)[..., None] > 0, SKIN, WALL)


@pytest.mark.parametrize("name", COLOURED)
@given(masks=masks_of())
def test_every_plane_is_covered_wherever_a_pixel_is_hidden(name, masks):
    rgb = as_rgb(covered(noisy(name), masks, "solid"))
    inner = coverage(masks, SIZE)
    if name in ("reduced rgb", "anamorphic 420"):  # Their samples straddle displayed pixels.
        inner = cv2.erode(inner, np.ones((3, 3)))
    assert np.abs(rgb[inner > 0] - MAGENTA).max(initial=0) <= 2


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("shape", Shape)
def test_a_mask_on_a_plain_surface_melts_into_it(name, shape):
    canvas = plain(name, (117, 163, 204))
    after = covered(canvas, Masks.of(FACE.xyxy, shape), "blur")
    np.testing.assert_allclose(as_rgb(after), as_rgb(canvas), atol=2.5)


@pytest.mark.parametrize("style", ["blur", "pixelate"])
@pytest.mark.parametrize("name", COLOURED)
def test_every_coding_gives_the_same_colours(name, style, monkeypatch):
    throw = Dice._throw  # A colour that rounds the other way would throw another pattern.
    monkeypatch.setattr(Dice, "_throw", lambda dice, _: throw(dice, [0]))
    canvas = noisy(name)
    samples = canvas.coding.from_rgb(portrait() / 255).astype(np.float32)
    for plane in canvas.planes:
        own, samples = np.split(samples, [plane.shape[2]], axis=2)
        reduced = cv2.resize(own, plane.shape[1::-1], interpolation=cv2.INTER_AREA)
        plane[:] = np.atleast_3d(reduced).round()
    difference = as_rgb(covered(canvas, FACE, style)) - paint(portrait(), FACE, style)
    assert np.abs(difference[20:44, 36:60]).mean() < 12  # The colour may round the other way.


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("shape", Shape)
def test_masks_far_off_the_picture_change_nothing_and_vast_ones_hide_it_all(style, shape):
    rgb = noisy("rgb").planes[0]
    away = Masks.of([[-FAR, -FAR, -FAR + 9, 0], [WIDTH, 0, FAR, FAR], [0, -50, 50, 0]], shape)
    np.testing.assert_array_equal(paint(rgb, away, style), rgb)
    vast = paint(rgb, Masks.of([-FAR, -FAR, FAR, FAR], shape), style)
    assert np.abs(np.diff(vast, axis=1)).mean() < 0.5


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (2, 3)])
def test_the_smallest_pictures_are_covered(style, size):
    after = paint(np.zeros((*size, 3)), Masks.of([-1, -1, 9, 9], Shape.RECTANGLE), style)
    assert (after[..., 0] > 100).all()


@pytest.mark.parametrize("style", STYLES)
def test_only_the_blur_of_a_face_reaches_beyond_it_and_not_far(style):
    rgb = noisy("rgb").planes[0]
    changed = (paint(rgb, FACE, style) != rgb).any(axis=2)
    limit = Masks.of([20, 1, 76, 63]) if style == "blur" else FACE
    assert not changed[coverage(limit, SIZE) == 0].any()


def test_blur_is_close_to_an_ordinary_heavy_blur():
    rgb, masks = data.astronaut()[:256, 100:356], Masks.of([70, 56, 178, 186])
    ours, ordinary = (
        cv2.cvtColor(cv2.GaussianBlur(np.float32(each / 255), (0, 0), 18), cv2.COLOR_RGB2Lab)
        for each in (paint(rgb, masks), rgb)
    )
    assert np.linalg.norm(ours - ordinary, axis=2)[coverage(masks, (256, 256)) > 0].mean() < 8


def test_a_doubtful_face_is_blurred_and_not_erased():
    doubtful = Regions.of(Moment(SIZE), FACE.xyxy, -3, takes_margin=False)
    middle = paint(portrait(), Decision(100)(doubtful).masks)[32, 48]
    np.testing.assert_allclose(middle, SKIN, atol=25)


def test_overlapping_masks_make_one_patch():
    pair = Masks.of([[18, 10, 58, 54], [38, 10, 78, 54]])
    across = paint(portrait(masks=pair), pair)[32, 36:60, 0]
    assert np.ptp(across) < 12


def test_a_small_mask_within_a_large_one_leaves_no_blot():
    rgb = portrait()
    rgb[36:44, 44:52] = 0
    both = Masks.of([[42, 34, 54, 46], *FACE.xyxy])
    assert np.abs(paint(rgb, both) - paint(rgb, FACE)).max() < 12


def test_colours_that_share_an_array_with_alpha_are_painted_in_place():
    rgba = np.dstack([portrait(), np.full(FULL, 255)]).astype(np.uint8)
    canvas = Canvas([rgba[..., :3]], Coding.rgb(255), *SIZE, rgba[..., 3:])
    Painter("blur", MAGENTA).cover(canvas, FACE, 0)
    np.testing.assert_allclose(rgba[..., :3], paint(portrait(), FACE), atol=1)


def test_transparent_surroundings_do_not_tint_the_cover():
    def middle(unseen):
        alpha = coverage(FACE, SIZE)[..., None]
        rgb = np.where(alpha > 0, SKIN, unseen).astype(np.uint8)
        Painter("blur", MAGENTA).cover(Canvas([rgb], Coding.rgb(255), *SIZE, alpha), FACE, 0)
        return rgb[12:52, 48].astype(int)

    np.testing.assert_allclose(middle((0, 255, 0)), middle((0, 0, 0)), atol=8)


def test_a_mosaic_differs_between_faces_and_moves_with_its_own():
    grey, painter = np.full((100, 100, 3), 128), Painter("pixelate", MAGENTA)
    here, there = Masks.of([0, 0, 80, 80]), Masks.of([9, 9, 89, 89])
    first = paint(grey, here, painter=painter)[:80, :80]
    moved = paint(grey, there, painter=painter, time_s=0.04)[9:89, 9:89]
    another = paint(grey, there, "pixelate")[9:89, 9:89]
    np.testing.assert_allclose(moved, first, atol=1)
    assert (np.abs(another - first) > 1).mean() > 0.5


def test_a_mosaics_blocks_are_square():
    zone = Masks.of([8, 20, 88, 40], Shape.RECTANGLE)
    blocks = paint(np.full((*FULL, 3), 200), zone, "pixelate")[20:40, 8:88, 0].reshape(2, 10, 8, 10)
    assert not np.ptp(blocks, axis=(1, 3)).any()
    assert len(np.unique(blocks)) > 8
