"""Parts of a picture, packed together and put back."""

import numpy as np
import pytest

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.tracking.patchwork import Patchwork
from anonymizer.core.boxes import Boxes, around, centres, holds
from anonymizer.core.picture import Picture
from tests import scenes


@pytest.mark.parametrize("seed", range(20))
def test_every_point_of_a_focus_is_packed_and_goes_back_to_its_place(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 255, 2)
    ys, xs = np.indices(size[::-1], np.uint8)
    source = Picture(np.dstack([xs, ys, np.ones_like(xs)]))
    points = rng.integers(0, size, (rng.integers(1, 12), 2))
    foci = around(points + 0.5, rng.uniform(1, 60, points.shape))
    patchwork = Patchwork(source, foci, tightly=bool(seed % 2))

    rows, columns = np.nonzero(patchwork.picture.rgb[..., 2])
    dots = around(np.column_stack([columns, rows]) + 0.5, np.ones(2))
    placed = patchwork.placed(Boxes.of(dots, np.arange(len(dots))))
    shown = patchwork.picture.rgb[rows, columns, :2][placed.scores.astype(int)]
    assert np.array_equal(placed.xyxy[:, :2], shown)
    pixels = np.column_stack([xs.ravel(), ys.ravel()])
    in_focus = pixels[holds(foci, pixels[:, None] + 0.5).any(axis=1)]
    assert np.array_equal(np.unique(shown, axis=0), np.unique(in_focus, axis=0))


def test_no_boxes_stay_none():
    patchwork = Patchwork(Picture(scenes.picture()), np.array([[10.0, 10, 30, 30]]))
    assert patchwork.placed(Boxes.of()).xyxy.shape == (0, 4)


def test_scattered_faces_are_found_in_a_fraction_of_the_area():
    noses = np.array([(30, 40), (610, 330), (1200, 690)])
    source = Picture(scenes.picture(*noses, size=(1280, 720), side=56), closely=False)
    patchwork = Patchwork(source, around(noses, np.full(2, 40)), tightly=True)
    found = Boxes.join(map(patchwork.placed, Ensemble("default").lead(patchwork.picture).values()))
    assert holds(around(noses, np.full(2, 16))[:, None], centres(found.xyxy)).any(axis=1).all()
    assert patchwork.picture.rgb.size < source.rgb.size / 30
