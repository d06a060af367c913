import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer.core.masks import Masks
from anonymizer.core.regions import Moment
from anonymizer.render.shapes import coverage
from anonymizer.targets.face import FACES
from anonymizer.targets.plate import PLATES

frames = st.sampled_from([(320, 180), (180, 320), (240, 240)])


def hidden_by(target, box, size, still):
    outline = target.outline(np.array([box], float), np.array([12.0]), Moment(size, still=still))
    return coverage(Masks.of(outline, target.shape), size) > 0


@pytest.mark.parametrize("target", [FACES, PLATES], ids=["face", "plate"])
@given(size=frames, gaps=st.tuples(*[st.floats(0, 0.05)] * 4), still=st.booleans())
def test_a_box_that_all_but_fills_the_frame_hides_all_of_it(target, size, gaps, still):
    box = np.abs(np.subtract((0, 0, 1, 1), gaps)) * np.tile(size, 2)
    assert hidden_by(target, box, size, still).all()


@given(frames, st.floats(0.5, 3), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_a_face_is_hidden_though_its_box_is_clipped_to_the_frame(size, scale, x, y, still):
    middle, extent = np.multiply((x, y), size), scale * min(size) * np.array([0.78, 1])
    box = np.hstack([middle - extent / 2, middle + extent / 2]).clip(0, np.tile(size, 2))
    face = cv2.ellipse(np.zeros(size[::-1], np.uint8), (middle, 0.95 * extent, 0), 1, cv2.FILLED)
    assert hidden_by(FACES, box, size, still)[face > 0].all()


@given(st.integers(0, 200), st.integers(0, 90), st.integers(20, 120), st.integers(5, 90))
def test_the_round_corners_of_a_mask_leave_out_nothing_of_a_plate(x, y, width, height):
    hidden = hidden_by(PLATES, [x, y, x + width, y + height], (320, 180), still=False)
    assert hidden[y : y + height, x : x + width].all()
