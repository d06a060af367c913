"""The geometry of masks, shared by covers, mattes and evaluation.

A mask hides every pixel that its shape touches. Each shape is a box with elliptical corners.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anonymizer.core.boxes import Flags, Floats, Indices, Pixels, centres, extents
from anonymizer.core.masks import Masks, Shape

FEATHER = 0.14  # The soft rim outside a mask, as a share of its size.
ROUNDING = 0.25  # A rounded rectangle's corners, as a share of its shorter side.
SHARPEST_RADIUS_PX = 1 / 64
CACHED_UP_TO_PIXELS, CACHED_STENCILS = 96 * 96, 1024


class Span(NamedTuple):
    """A shape along one axis, in a row of `length` pixels."""

    length: float
    centre: float
    straight: float  # From the centre to where the corner begins.
    radius: float


def outlines(masks: Masks) -> Floats:
    """`(masks, 3, 2)`: the centre, straight part and radius of `Span`, each along x and y."""
    boxes = masks.xyxy.astype(float)
    half, shape = extents(boxes) / 2, masks.shape[:, None]
    corner = 2 * ROUNDING * half.min(axis=1, keepdims=True) * (shape == Shape.ROUNDED_RECTANGLE)
    radii = np.maximum(np.where(shape == Shape.ELLIPSE, half, corner), SHARPEST_RADIUS_PX)
    return np.stack([centres(boxes), half - radii, radii], axis=1)


def squared_reach(offsets: Floats, straight: Floats | float, radius: Floats | float) -> Floats:
    """Along one axis, from the centre. Inside the shape, those of x and y sum to under 1."""
    return np.asarray(np.square(np.maximum(np.abs(offsets) - straight, 0) / radius))


def feathers(masks: Masks) -> Floats:
    """How far each soft rim reaches, in radii of the corner. Rectangles have none."""
    by_shape = np.zeros(len(Shape))
    by_shape[Shape.ELLIPSE], by_shape[Shape.ROUNDED_RECTANGLE] = 2 * FEATHER, FEATHER / ROUNDING
    return by_shape[masks.shape]


def in_plane(boxes: Floats, scale: Floats, plane_size: tuple[int, ...]) -> Indices:
    """The whole pixels that boxes touch, in a plane with `scale` samples to a displayed pixel."""
    corners = boxes.reshape(-1, 2, 2) * scale
    corners[:, 0], corners[:, 1] = np.floor(corners[:, 0]), np.ceil(corners[:, 1])
    return np.minimum(np.maximum(corners, 0), plane_size).astype(np.intp).reshape(-1, 4)


def spans(shapes: Floats, scale: Floats, places: Indices) -> list[tuple[Span, Span]]:
    """`outlines` as seen from their places in a plane, across and down."""
    table = np.concatenate([(places[:, 2:] - places[:, :2])[:, None], shapes * scale], axis=1)
    table[:, 1] -= places[:, :2]
    return [(Span._make(x), Span._make(y)) for x, y in table.swapaxes(1, 2).tolist()]


def hidden(across: Span, down: Span) -> Flags:
    return _pixel_reach(down)[:, None] < 1 - _pixel_reach(across)


def stencil(across: Span, down: Span, feather: float, opacity: float) -> tuple[Floats, Floats]:
    """Weights of a cover with a soft rim, and of the picture.

    At full opacity the picture's is exactly 0 on all that is hidden.
    """
    small = across.length * down.length <= CACHED_UP_TO_PIXELS
    cover, picture = (_cached_stencil if small else _stencil)(across, down, feather)
    if opacity < 1:
        cover = cover * opacity
        picture = 1 - cover
    return cover, picture


def coverage(masks: Masks, size: tuple[int, int]) -> Pixels:
    """`(height, width)`, 255 on exactly what is hidden in a picture of `size`, and 0 elsewhere."""
    covered, scale = np.zeros(size[::-1], bool), np.ones(2)
    places = in_plane(masks.xyxy.astype(float), scale, size)
    for (x1, y1, x2, y2), shape in zip(
        places.tolist(), spans(outlines(masks), scale, places), strict=True
    ):
        covered[y1:y2, x1:x2] |= hidden(*shape)
    return covered * np.uint8(255)


def _stencil(across: Span, down: Span, feather: float) -> tuple[Floats, Floats]:
    steepness = 1 / ((1 + feather) ** 2 - 1)
    picture = _pixel_reach(down)[:, None] * steepness + (_pixel_reach(across) - 1) * steepness
    picture.clip(0, 1, out=picture)
    cover = np.subtract(2, picture)
    picture *= cover
    np.square(picture, out=picture)  # Level at both ends, so that neither shows as a line.
    return np.subtract(1, picture, out=cover), picture


_cached_stencil = lru_cache(CACHED_STENCILS)(_stencil)


@lru_cache(CACHED_STENCILS)
def _pixel_reach(span: Span) -> NDArray[np.float32]:
    """Of each pixel's nearest point."""
    offsets = np.arange(span.length) + (0.5 - span.centre)
    return squared_reach(offsets, span.straight + 0.5, span.radius).astype(np.float32)
