"""The flow between two frames, whatever their size."""

import numpy as np
import pytest

from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from tests import scenes

WORLD = scenes.backdrop((1400, 400), seed=1)[..., 1]


def thumbnail(grey):
    return Thumbnail.of(np.ascontiguousarray(grey), grey.shape[::-1])


def pan(step, width=256, height=160):
    return Motion(thumbnail(WORLD[:height, :width]), thumbnail(WORLD[:height, step : step + width]))


def noise(rng, width, height):
    return thumbnail(rng.integers(0, 256, (height, width), np.uint8))


@pytest.mark.parametrize("step", [0, 3, 12, 90])
def test_points_follow_a_pan_both_ways(step):
    motion, point = pan(step, 640, 360), np.array([[320.0, 180.0]])
    assert motion.same_scene
    assert motion.forward(point)[0] == pytest.approx((-step, 0), abs=1)
    assert motion.backward(point)[0] == pytest.approx((step, 0), abs=1)
    assert motion.extent == pytest.approx(step / 640, abs=0.02)


def test_a_change_of_exposure_is_the_same_scene():
    assert Motion(thumbnail(WORLD[:160, :256]), thumbnail(WORLD[:160, :256] // 2)).same_scene


@pytest.mark.parametrize("later", [WORLD[:160, 900:1156], WORLD[:256, :160], WORLD[:1, :1]])
def test_nothing_moves_across_a_cut_or_a_change_of_size(later):
    motion = Motion(thumbnail(WORLD[:160, :256]), thumbnail(later))
    assert not motion.same_scene
    assert not motion.forward(np.array([[100.0, 80.0]])).any()


@pytest.mark.parametrize("side", [100, 245])
def test_a_cut_leaves_no_trace_on_later_frames(side):
    """A cut gives the solver a guess, which one that is reused keeps, and crashes on if smaller."""
    before, rng = pan(3, 245, 245).flow, np.random.default_rng(0)
    assert not Motion(noise(rng, side, side), noise(rng, side, side)).same_scene
    assert np.array_equal(pan(3, 245, 245).flow, before)


def test_frames_of_any_shape_have_a_finite_flow():
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (2, 3), (1, 5000), (40000, 2), (47, 49), (8, 900)]
    for width, height in [*shapes, *np.exp(rng.uniform(0, 7, (60, 2))).astype(int).tolist()]:
        first, second = noise(rng, width, height), noise(rng, width, height)
        assert np.isfinite(Motion(first, second).flow).all()
        still = Motion(first, first)
        assert still.same_scene
        assert still.extent < 0.01
