"""Further views of an equirectangular picture, for what its seam cuts and its poles stretch."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.core.boxes import Floats, around, centres, sizes
from anonymizer.core.picture import Picture

SEAM_SHARE = 1 / 8  # Of the width, on each side.
CAP_DEGREES, STRETCHED_DEGREES = 58, 45  # From a pole: what is looked at, and what counts.
TILE_STEP, TILE_SIDE = 0.5, 1.2  # In heights of what the tiles cover.
RIM = np.exp(1j * np.linspace(0, 2 * np.pi, 65))


class View(NamedTuple):
    """Ways of seeing the same pixels. `place` takes what is seen there back to the frame."""

    pictures: list[Picture]
    place: Callable[[Sightings], Sightings] = lambda seen: seen


def seam_and_poles(picture: Picture) -> list[View]:
    def view(rgb: np.ndarray, place: Callable[[Sightings], Sightings]) -> View:
        return View([Picture(rgb, closely=picture.closely, time_s=picture.time_s)], place)

    size = (picture.width, picture.height)
    side = math.ceil(SEAM_SHARE * picture.width)
    strip = np.hstack([picture.rgb[:, -side:], picture.rgb[:, :side]])
    views = [view(strip, partial(_from_seam, side=side, width=picture.width))]
    if math.isclose(picture.width, 2 * picture.height, rel_tol=0.05):  # It reaches the poles.
        for is_south, rgb in ((False, picture.rgb), (True, picture.rgb[::-1])):
            half = np.ascontiguousarray(rgb[: picture.height // 2 + 1])
            cap = cv2.remap(half, *_cap_map(size), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            views.append(view(cap, partial(_from_pole, size=size, is_south=is_south)))
    return views


def _from_seam(seen: Sightings, side: int, width: int) -> Sightings:
    """What lies across the seam, once at each edge."""
    seen = replace(seen, xyxy=seen.xyxy - (side, 0, side, 0))
    seen = seen[np.abs(centres(seen.xyxy)[:, 0]) < 0.7 * sizes(seen.xyxy)]
    return seen.followed_by([replace(seen, xyxy=seen.xyxy + np.array([width, 0, width, 0]))])


def _from_pole(seen: Sightings, size: tuple[int, int], is_south: bool) -> Sightings:
    """Near a pole a face is a long band, so it becomes a row of squares that overlap."""
    middles = (centres(seen.xyxy) - _cap_radius(size[1])) @ (1, 1j)
    near = np.flatnonzero(np.abs(middles) < _stereographic(STRETCHED_DEGREES, size[1]))
    rows = [_tiles(middles[n], float(sizes(seen.xyxy[n])) / 2, size) for n in near]
    xyxy = np.concatenate([np.empty((0, 4)), *rows])
    if is_south:
        xyxy[:, 1::2] = size[1] - xyxy[:, [3, 1]]
    return replace(seen[near.repeat([len(row) for row in rows])], xyxy=xyxy)


def _tiles(middle: complex, radius: float, size: tuple[int, int]) -> Floats:
    """Squares of the picture that cover a disc of the cap."""
    x, y = _in_picture(middle + radius * RIM, size)
    if abs(middle) < radius:
        left, right, top = 0.0, float(size[0]), 0.0
    else:
        x = np.unwrap(x, period=size[0])
        left, right, top = float(x.min()), float(x.max()), float(y.min())
    height = y.max() - top
    count = math.ceil((right - left) / (TILE_STEP * height))
    across = (left + (np.arange(count) + 0.5) * (right - left) / count) % size[0]
    across = np.concatenate([across, across - size[0], across + size[0]])
    across = across[np.abs(across - size[0] / 2) < (size[0] + height) / 2]
    middles = np.column_stack([across, np.full(len(across), top + height / 2)])
    return around(middles, np.full(2, TILE_SIDE * height))


def _stereographic(degrees: float, height: int) -> float:
    """How far from the middle of a cap's view a latitude is. The projection keeps faces' shape."""
    return 2 * height / math.pi * math.tan(math.radians(degrees) / 2)


def _cap_radius(height: int) -> int:
    return math.ceil(_stereographic(CAP_DEGREES, height))


def _in_picture(offsets: np.ndarray, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Where points of a cap's view, as complex offsets from its middle, are in the picture."""
    width, height = size
    x = (0.5 - np.angle(offsets) / (2 * np.pi)) * width
    return x, 2 * height / np.pi * np.arctan(np.abs(offsets) * np.pi / (2 * height))


@lru_cache(maxsize=1)
def _cap_map(size: tuple[int, int]) -> tuple[Floats, Floats]:
    radius = _cap_radius(size[1])
    steps = np.arange(-radius, radius, dtype=np.float32) + 0.5
    x, y = _in_picture(steps + 1j * steps[:, None], size)
    return (x - 0.5).astype(np.float32), (y - 0.5).clip(0).astype(np.float32)
