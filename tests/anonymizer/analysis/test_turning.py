import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer import Boxes, Picture, anonymize_frames
from anonymizer.analysis.detectors.turning import laid_back, stood_up
from tests import scenes


def bright_box(rgb):
    rows, columns = np.nonzero(rgb[..., 0])
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@given(st.integers(0, 30), st.integers(0, 20), st.integers(1, 3))
def test_a_box_found_upright_is_laid_back_where_it_was(x, y, turns):
    rgb = np.zeros((30, 50, 3), np.uint8)
    rgb[y : y + 4, x : x + 9] = 255
    upright = stood_up(Picture(rgb), turns)
    found = Boxes.of(bright_box(upright.rgb), [1])
    assert laid_back(found, upright, turns).xyxy.tolist() == [bright_box(rgb)]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_video_on_its_side_or_its_head_is_hidden_on_every_frame(turns):
    results = anonymize_frames(np.rot90(rgb, turns) for rgb in scenes.walk())
    hidden = [
        scenes.is_hidden(np.rot90(r, -turns), scenes.nose_at(n)) for n, r in enumerate(results)
    ]
    assert hidden == [True] * 8
