"""Random views of the training photos, spoilt in the ways that real footage is."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents
from models.corpus import Photo

NOISE = np.random.default_rng(0).normal(0, 1, (512, 512, 1)).repeat(3, axis=2).astype(np.float32)
LETTERS, FONT = list("abcdegnopqsuBCDGOQRS0368@& "), cv2.FontFace("sans")
RAMP = np.arange(256) / 255
TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))


def roll_degrees(rng: Generator) -> float:
    """Mostly near upright; sometimes sideways, upside down, or anything."""
    kind = rng.random()
    if kind < 0.04:
        return rng.uniform(0, 360)
    return rng.normal(0, 9) + (90 * int(rng.integers(1, 4)) if kind < 0.13 else 0)


def view(
    photo: Photo, centre: Floats, zoom: float, degrees: float, side: int, rng: Generator
) -> tuple[Pixels, Floats]:
    """A square crop around `centre`, perhaps mirrored and squeezed, and all the photo's boxes."""
    level = min(max(math.floor(0.3 - math.log2(zoom)), 0), len(photo.levels) - 1)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    squeeze = math.exp(rng.normal(0, 0.07)) * (1 if rng.random() < 0.5 else -1)
    linear = zoom * np.array([[cos * squeeze, -sin * squeeze], [sin, cos]])
    shift = side / 2 - linear @ centre
    scaled = linear * 2**level
    # OpenCV puts pixel centres at whole numbers.
    matrix = np.column_stack([scaled, shift + scaled.sum(axis=1) / 2 - 0.5])
    border = (int(rng.integers(256)),) * 3 if rng.random() < 0.3 else (0, 0, 0)
    pixels = cv2.warpAffine(photo.levels[level], matrix, (side, side), borderValue=border)
    extent = np.sqrt(extents(photo.xyxy) ** 2 @ linear.T**2)  # Of the turned ellipse.
    return np.asarray(pixels), around(centres(photo.xyxy) @ linear.T + shift, extent)


def occlude(pixels: Pixels, face: Floats, rng: Generator) -> None:
    """Slide a bar, or another part of the picture, over up to half of a face, from any side."""
    low, high = face[:2] - 4, face[2:] + 4
    axis, depth = int(rng.integers(2)), rng.uniform(0.25, 0.55)
    if rng.random() < 0.5:
        high[axis] = face[axis] + depth * extents(face)[axis]
    else:
        low[axis] = face[axis + 2] - depth * extents(face)[axis]
    (left, top), (right, bottom) = low.clip(0).astype(int), high.clip(0).astype(int)
    if rng.random() < 0.5:
        elsewhere = np.roll(pixels, len(pixels) // 2, axis=(0, 1))
        pixels[top:bottom, left:right] = elsewhere[top:bottom, left:right]
    else:
        shade = rng.integers(30, 200) + rng.integers(-30, 31, 3) if rng.random() < 0.7 else 0
        pixels[top:bottom, left:right] = shade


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


def lettering(pixels: Pixels, rng: Generator) -> None:
    """Write over a picture. Signs, captions and logos are full of eyes and round outlines."""
    height = int(rng.integers(14, 70))
    text = "".join(rng.choice(LETTERS, 6))
    corner = int(rng.integers(-height, len(pixels) // 3)), (len(pixels) + height // 2) // 2
    ink = rng.integers(256, size=3).tolist() if rng.random() < 0.5 else (245, 245, 245)
    cv2.putText(pixels, text, corner, ink, FONT, height, int(rng.integers(300, 900)))


def _streak(rng: Generator) -> Floats:
    """The kernel of a movement of up to 7 px, in any direction."""
    angle = rng.uniform(0, math.pi)
    path = np.linspace(-1, 1, 9)[:, None] * rng.uniform(0.8, 3) * (math.sin(angle), math.cos(angle))
    down, across = (1 - np.abs(path.T[..., None] - np.arange(-3, 4))).clip(0)
    return np.asarray(down.T @ across / len(path), np.float32)


def spoil(pixels: Pixels, rng: Generator) -> Pixels:
    """Change colour and exposure, and perhaps add blur, combing, noise and compression."""
    grey, dark, soft, streaked, combed, noisy, compressed = rng.random(7)
    saturation = 0 if grey < 0.06 else rng.uniform(0.6, 1.3)
    is_dark = dark < 0.1
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.25 if is_dark else 0.05, (3, 1)))
    mix = gains * (saturation * np.eye(3) + (1 - saturation) * TO_GREY)
    image = cv2.transform(pixels, np.column_stack([mix, np.full(3, rng.normal(0, 10))]))
    if is_dark:
        curve = RAMP ** rng.uniform(0.8, 1.6) * rng.uniform(0.25, 0.7)
        image = cv2.LUT(image, (255 * curve).astype(np.uint8))
    if soft < 0.12:
        image = cv2.GaussianBlur(image, (7, 7), rng.uniform(0.5, 1.7))
    elif streaked < 0.2:
        image = cv2.filter2D(image, -1, _streak(rng))
    if combed < 0.02:
        image[::2] = np.roll(image[::2], int(rng.integers(1, 4)), axis=1)
    if noisy < 0.12:
        top, left = rng.integers(0, len(NOISE) - len(image), 2)
        grain = NOISE[top : top + image.shape[0], left : left + image.shape[1]]
        image = cv2.addWeighted(image, 1, grain, rng.uniform(2, 8), 0, dtype=cv2.CV_8U)
    if compressed < 0.3:
        _, data = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))))
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return np.asarray(image, np.uint8)
