"""A gate on exposure and strays at the default settings. Tighten it as the detectors improve."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from anonymizer import anonymize_frames
from calibration.datasets.photo import LabelledPhoto
from calibration.exposure import Exposure
from tests import gallery

RELEASED = Path(__file__).with_name("released")
NOBODY = LabelledPhoto.from_boxes(Path(), [])


def covered(pictures, fps=None, **options):
    results = anonymize_frames(pictures, fps, style="solid", color="ff00ff", **options)
    return [(rgb == (255, 0, 255)).all(axis=2) * np.uint8(255) for rgb in results]


def panned(rgb):
    """Five frames, of which the middle one is the picture itself."""
    return [np.roll(rgb, shift, axis=1) for shift in range(-6, 7, 3)]


# Of 78 faces in 13 pictures.
@pytest.mark.parametrize(("turns", "most_exposed"), [(0, 0), (1, 1), (2, 1), (3, 1)])
def test_few_faces_are_exposed_whichever_way_up_the_scene_is(turns, most_exposed):
    pictures, truths = zip(*gallery.peopled(), strict=True)
    masks = [np.rot90(m, -turns).copy() for m in covered(np.rot90(p, turns) for p in pictures)]
    result = Exposure.of(zip(truths, masks, strict=True))
    assert sum(result.exposed) <= most_exposed
    assert np.mean(result.strays) <= 0.4


def test_few_faces_are_exposed_in_video():
    result = Exposure.of((truth, covered(panned(rgb), 25)[2]) for rgb, truth in gallery.peopled())
    assert sum(result.exposed) <= 1
    assert np.mean(result.strays) <= 0.7


@pytest.mark.parametrize(("targets", "most_strays"), [("faces", 8), ("plates", 1)])
def test_pictures_with_nothing_to_hide_get_few_masks(targets, most_strays):
    result = Exposure.of((NOBODY, mask) for mask in covered(gallery.grounds(), targets=targets))
    assert sum(result.strays) <= most_strays
    assert np.mean(result.masked) <= 0.025  # Nearly all of it on the heads on coins.


def test_a_released_calibration_covers_all_that_its_release_did():
    then = np.asarray(Image.open(RELEASED / "calibration-1-covered.png"))
    pictures = [rgb for rgb, _ in gallery.peopled()]
    now = np.vstack(covered(pictures, calibration=RELEASED / "calibration-1.json"))
    assert cv2.dilate(now, np.ones((3, 3)))[then].all()  # But for a pixel of rounding.
    assert np.count_nonzero(now) > 0.99 * then.sum()
