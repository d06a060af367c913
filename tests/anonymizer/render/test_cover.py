from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer import anonymize_frames
from anonymizer.core.canvas import BT709, Canvas, Coding
from anonymizer.render.painter import Painter
from anonymizer.render.shape import mask_around
from tests import scenes

STYLES = ["blur", "pixelate", "solid"]
boxes = st.builds(
    lambda x, y, width, height: [x, y, x + width, y + height],
    *[st.integers(-40, 70)] * 2,
    *[st.integers(1, 120)] * 2,
)


def paint(rgb, box, style, painter=None, time_s=0):
    rgb = rgb.copy()
    canvas = Canvas([rgb], Coding.rgb(255), *rgb.shape[1::-1])
    (painter or Painter(style, (255, 0, 255))).cover(canvas, [(1, box, False)], time_s)
    return rgb


def footprint(box, shape):
    return paint(np.zeros((*shape, 3), np.uint8), box, "solid")[..., 0] == 255


@given(boxes)
def test_a_mask_holds_its_whole_ellipse_up_to_the_frames_edge(box):
    left, top, right, bottom = box
    y, x = np.mgrid[:64, :64] + 0.5
    ellipse = np.hypot(
        (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
    )
    assert footprint(box, (64, 64))[ellipse <= 1].all()


@pytest.mark.parametrize("style", STYLES)
@given(box=boxes, seed=st.integers(0, 999))
def test_swapping_the_detail_under_a_mask_changes_nothing(style, box, seed):
    plain = np.full((64, 64, 3), (140, 105, 90), np.uint8)
    under = footprint(box, (64, 64))
    detailed = plain.copy()
    detailed[under] += np.random.default_rng(seed).integers(0, 4, (under.sum(), 1), np.uint8)
    np.testing.assert_array_equal(paint(detailed, box, style), paint(plain, box, style))


@pytest.mark.parametrize("style", STYLES)
def test_a_face_turned_over_within_each_coarse_cell_gives_the_same_cover(style):
    face = scenes.head()
    turned = face.reshape(2, 48, 2, 48, 3)[:, ::-1, :, ::-1].reshape(face.shape)
    under = footprint([0, 0, 96, 96], (96, 96))
    first, second = (paint(rgb, [0, 0, 96, 96], style)[under] for rgb in (face, turned))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("style", ["blur", "pixelate"])
def test_colours_hold_still_through_flicker_but_follow_a_real_change(style):
    painter, face = Painter(style, (0, 0, 0)), scenes.head() // 2
    shifts = [0, 9, 20, 3, 17, 25, 120, 120, 120]
    middles = [
        paint(face + np.uint8(shift), [8, 8, 88, 88], style, painter, step / 2)[48, 48].tolist()
        for step, shift in enumerate(shifts)
    ]
    assert middles[:6] == [middles[0]] * 6
    assert middles[-1][1] > middles[0][1] + 60


def test_a_mosaic_differs_between_faces_and_moves_with_its_own():
    grey, painter = np.full((100, 100, 3), 128, np.uint8), Painter("pixelate", (0, 0, 0))
    first = paint(grey, [0, 0, 80, 80], "pixelate", painter)[:80, :80]
    moved = paint(grey, [9, 9, 89, 89], "pixelate", painter)[9:89, 9:89]
    another = paint(grey, [9, 9, 89, 89], "pixelate")[9:89, 9:89]
    assert (moved == first).all()
    assert (another != first).mean() > 0.5


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("full_range", [False, True])
def test_chroma_is_covered_wherever_luma_is(bits, full_range):
    coding = Coding.yuv(bits, full_range=full_range, matrix=BT709)
    sample = np.uint8 if bits == 8 else np.uint16
    planes = [np.zeros((side, side, 1), sample) for side in (64, 32, 32)]
    Painter("solid", (255, 0, 255)).cover(
        Canvas(planes, coding, 64, 64), [(1, [5, 7, 41, 50], False)], 0
    )
    full = np.dstack(
        [plane.repeat(64 // len(plane), 0).repeat(64 // len(plane), 1) for plane in planes]
    )
    rgb = coding.to_rgb(full[footprint([5, 7, 41, 50], (64, 64))])
    np.testing.assert_allclose(rgb, np.broadcast_to([1, 0, 1], rgb.shape), atol=0.01)


@pytest.mark.parametrize("fps", [None, 25])
def test_raising_the_cost_ratio_never_uncovers_a_pixel(fps):
    frames = [scenes.picture((60 + step, 70), (170, 90), side=40 - 2 * step) for step in range(14)]
    masks = [
        np.all(
            np.array(
                [*anonymize_frames(frames, fps, cost_ratio=ratio, style="solid", color="ff00ff")]
            )
            == (255, 0, 255),
            axis=-1,
        )
        for ratio in (1, 3, 30, 1e9)
    ]
    assert masks[0].any()
    assert not masks[-1].all()
    assert all((higher >= lower).all() for lower, higher in pairwise(masks))


def test_a_face_at_the_edge_is_covered_along_its_whole_side():
    (mask,) = mask_around(np.array([[0.0, 200, 160, 400]]), 9, (640, 640)).round().astype(int)
    assert footprint(mask.tolist(), (640, 640))[200:400, 0].all()
