"""Pictures that the photos hold too few of: patterns, lettering, signs and foreign plates."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, Pixels, around, extents
from models import boards

LETTERS, FONT = list("abcdegnopqsuBCDGOQRS0368@& "), cv2.FontFace("sans")


def abstract(side: int, rng: Generator) -> Pixels:
    """Soft blobs, waves and grain, as in graphics, bokeh and fabrics. Photos hold too few."""
    picture = np.full((side, side, 3), rng.uniform(60, 180) + rng.normal(0, 20, 3), np.float32)
    steps = np.arange(side, dtype=np.float32)
    # Each of the first three layers may have a channel to itself, which makes skin-coloured ovals.
    is_rainbow, scale = rng.random() < 0.6, rng.uniform(8, 45)
    for index in range(4 if is_rainbow else rng.integers(1, 5)):
        colour, period = rng.normal(0, 1, 3), math.exp(rng.uniform(math.log(3), math.log(50)))
        if is_rainbow:
            colour, period = (1.4 * np.eye(3)[index], scale) if index < 3 else (colour / 4, 3)
        if rng.random() < (0.8 * (index < 3) if is_rainbow else 0.5):
            across, down = rng.normal(0, 3 / period, 2).astype(np.float32)
            layer = np.sin(across * steps + down * steps[:, None] + rng.uniform(0, 7))
        else:
            cells = rng.normal(0, 0.5, [int(side / period) + 2] * 2).astype(np.float32)
            layer = cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC)
            colour = colour if rng.random() < 0.4 or period == scale else np.full(3, colour[0])
        picture += layer[..., None] * (colour * rng.uniform(25, 80)).astype(np.float32)
    return picture.clip(0, 255).astype(np.uint8)


def add_lettering(rgb: Pixels, labels: Floats, rng: Generator) -> None:
    """Write over a picture with no label. Captions and logos are full of eyes and outlines."""
    for _ in range(0 if len(labels) else 3):
        text, height = "".join(rng.choice(LETTERS, 7)), int(rng.integers(14, 80))
        corner = (rng.random(2) * rgb.shape[1::-1] * (0.6, 1)).astype(int).tolist()
        ink = rng.integers(256, size=3).tolist() if rng.random() < 0.5 else (245, 245, 245)
        cv2.putText(rgb, text, corner, ink, FONT, height, int(rng.integers(300, 900)))


def add_boards(rgb: Pixels, labels: Floats, rng: Generator) -> None:
    """Repaint each labelled plate as another country's; where there is none, put up signs."""
    for box in labels[:, :4]:
        width, height = extents(box)
        boards.paste(boards.plate(float(np.clip(width / height, 1, 5)), rng), rgb, box, rng)
    for _ in range(0 if len(labels) else 2):
        aspect = rng.uniform(1, 5)
        extent = rng.uniform(25, 80) * np.array([1, 1 / aspect])
        box = around(rng.uniform(0.2, 0.8, 2) * rgb.shape[1::-1], extent)
        boards.paste(boards.sign(aspect, rng), rgb, box, rng)
