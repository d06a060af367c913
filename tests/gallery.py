"""A fixed set of labelled pictures, made of the photos that come with scikit-image.

No network was trained or calibrated on them.
"""

import io
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from calibration.datasets.photo import LabelledPhoto

SIZE = (480, 320)
GROUNDS = "brick chelsea clock coffee coins grass gravel hubble_deep_field moon page rocket text"
# A photo, and the middle, width and height of its face.
SITTERS = [(data.astronaut, (226, 117, 92, 116)), (data.camera, (229, 156, 56, 74))]
PLACES = [(80, 90), (240, 90), (400, 90), (80, 240), (240, 240), (400, 240)]
HEIGHTS_PX, REACH = (20, 72), 1.1  # Of each face; and of what is pasted around it, in its heights.


def in_colour(pixels):
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def grounds():
    """Animals, lettering, wheels and textures, with nobody in them."""
    photos = [data.stereo_motorcycle()[0], *(getattr(data, name)() for name in GROUNDS.split())]
    return [cv2.resize(in_colour(photo), SIZE, interpolation=cv2.INTER_AREA) for photo in photos]


@cache
def peopled():
    """Each ground with six faces, some of them small, tilted, dim or blurred."""
    rng, pictures = np.random.default_rng(0), []
    for rgb in grounds():
        ellipses = [_paste(rgb, place, rng) for place in PLACES]
        Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=70)
        truth = LabelledPhoto(Path(), np.array(ellipses), np.zeros(len(PLACES), bool))
        pictures.append((np.asarray(Image.open(file)), truth))
    return pictures


def _paste(rgb, place, rng):
    load, (x, y, width, height) = SITTERS[rng.integers(len(SITTERS))]
    zoom, degrees = np.exp(rng.uniform(*np.log(HEIGHTS_PX))) / height, rng.normal(0, 18)
    sitter = cv2.GaussianBlur(in_colour(load()), (0, 0), rng.uniform(0.4, 1.1) / zoom)
    matrix = cv2.getRotationMatrix2D((x, y), degrees, zoom)
    matrix[:, 2] += np.subtract(place, (x, y))
    placed = cv2.warpAffine(sitter, matrix, SIZE) * rng.uniform(0.35, 1)
    rows, columns = np.indices(SIZE[::-1])
    distance = np.hypot(columns - place[0], rows - place[1]) / (REACH * zoom * height)
    opacity = (6 * (1 - distance)).clip(0, 1)[..., None]
    rgb[:] = opacity * placed + (1 - opacity) * rgb
    return [*place, zoom * width, zoom * height, -degrees]
