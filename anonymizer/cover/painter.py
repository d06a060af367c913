"""Paints masks onto frames. No sample under a mask has any say in what replaces it."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from anonymizer.boxes import Floats
from anonymizer.cover.canvas import Canvas, Samples
from anonymizer.cover.palette import Palettes
from anonymizer.cover.shape import rim_px, stencil
from anonymizer.settings import Style

Mask = tuple[int, list[int], bool]
"""A track, the box around its mask, and whether the mask fills that box or the ellipse in it."""

# Shades that make a smooth field read as a mosaic. They are the same for every face.
MOSAIC_SHADES = 0.88 + 0.24 * (np.arange(8 * 7).reshape(8, 7, 1) ** 2 * 0.618 % 1)
SMOOTH_GRID = (12, 12)
ALPHA_DETAIL = 0.04  # A sharper bend in the transparency, over its range, may be a face.


class Painter:
    """Covers the frames of one stream, in order."""

    def __init__(self, style: Style, rgb: tuple[int, int, int]) -> None:
        self._style, self._rgb = style, np.divide(rgb, 255)
        self._palettes = Palettes()

    def cover(self, canvas: Canvas, masks: Sequence[Mask], time_s: float) -> None:
        # Largest last, so that a doubt within a face leaves no blot on its cover.
        masks = sorted(masks, key=lambda mask: mask[1][3] - mask[1][1])
        fills = canvas.coding.from_rgb(self._fills(canvas, masks, time_s))
        first = 0
        for plane in canvas.planes:
            channels = fills[..., first : first + plane.shape[2]]
            first += plane.shape[2]
            stored = (channels if plane.dtype.kind == "f" else channels.round()).astype(plane.dtype)
            for (_, box, square), fill in zip(masks, stored, strict=True):
                self._paint(plane, _in_plane(box, plane, canvas), fill, square=square)
        if canvas.alpha is not None:
            opaque = np.full((1, 1, 1), canvas.coding.peak, canvas.alpha.dtype)
            for _, box, square in masks:
                place = _in_plane(box, canvas.alpha, canvas)
                if _has_detail(canvas.alpha, place, canvas.coding.peak):
                    self._paint(canvas.alpha, place, opaque, square=square)

    def _fills(self, canvas: Canvas, masks: Sequence[Mask], time_s: float) -> Floats:
        """A small RGB picture per mask, to be stretched over it."""
        if self._style == "solid":
            return np.tile(self._rgb, (len(masks), 1, 1, 1))
        colours = self._palettes.colours(
            canvas, [mask[0] for mask in masks], [mask[1] for mask in masks], time_s
        )
        rows, columns = MOSAIC_SHADES.shape[:2] if self._style == "pixelate" else SMOOTH_GRID
        _, grid_rows, grid_columns, _ = colours.shape
        field = _easing(columns, grid_columns) @ colours
        field = (_easing(rows, grid_rows) @ field.swapaxes(1, 2)).swapaxes(1, 2)
        return field * MOSAIC_SHADES if self._style == "pixelate" else field

    def _paint(self, plane: Samples, place: list[int], fill: Samples, *, square: bool) -> None:
        left, top, right, bottom = place
        width, height = right - left, bottom - top
        rim = rim_px(width, height) if self._style == "blur" and not square else 0
        left, top, right, bottom = left - rim, top - rim, right + rim, bottom + rim
        part = plane[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        if not part.size:
            return
        y, x = max(-top, 0), max(-left, 0)
        shown = np.s_[y : y + part.shape[0], x : x + part.shape[1]]
        stretch = cv2.INTER_LINEAR if self._style == "blur" else cv2.INTER_NEAREST
        paint = cv2.resize(fill, (right - left, bottom - top), interpolation=stretch)[shown]
        if not square:
            cover, picture = stencil(width, height, rim)
            paint = _blend(paint, part, cover[shown], picture[shown])
        part[:] = paint.reshape(part.shape)


def _blend(paint: Samples, part: Samples, cover: Floats, picture: Floats) -> Samples:
    if part.dtype == np.uint8:
        return cv2.blendLinear(paint, part, cover, picture)
    mixed = np.atleast_3d(paint) * cover[..., None] + part * picture[..., None]
    return mixed if part.dtype.kind == "f" else mixed.round()


@cache
def _easing(steps: int, cells: int) -> Floats:
    """Weights `(steps, cells)` that pass smoothly from each cell's colour to the next."""
    distance = (np.arange(steps)[:, None] + 0.5) * cells / steps - (np.arange(cells) + 0.5)
    weights = np.exp(-2 * distance**2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _in_plane(box: list[int], plane: Samples, canvas: Canvas) -> list[int]:
    across, down = plane.shape[1] / canvas.width, plane.shape[0] / canvas.height
    left, top, right, bottom = box
    return [
        math.floor(left * across),
        math.floor(top * down),
        math.ceil(right * across),
        math.ceil(bottom * down),
    ]


def _has_detail(alpha: Samples, place: list[int], peak: float) -> bool:
    left, top, right, bottom = place
    x, y = (right - left) // 4, (bottom - top) // 4
    middle = alpha[max(top + y, 0) : max(bottom - y, 0), max(left + x, 0) : max(right - x, 0)]
    if not middle.size:
        return False
    coarse = cv2.resize(middle.astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA)
    bends = np.abs(cv2.Laplacian(coarse, -1))[1:-1, 1:-1]
    return bool((bends > ALPHA_DETAIL * peak).mean() > 0.2)
