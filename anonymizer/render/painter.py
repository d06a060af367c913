"""Paints masks onto frames. No sample under a mask has any say in what replaces it."""

from functools import cache

import cv2
import numpy as np

from anonymizer.core.boxes import Flags, Floats, Indices
from anonymizer.core.canvas import Canvas, Samples
from anonymizer.core.masks import Masks, Shape
from anonymizer.render.palette import Palettes
from anonymizer.render.shape import rims_px, stencil
from anonymizer.settings import Style

MOSAIC_GRID, MOSAIC_CONTRAST = (8, 7), 0.12
SMOOTH_GRID = (12, 12)
ALPHA_DETAIL = 0.04  # A sharper bend in the transparency, over its range, may be a face.


class Painter:
    """Covers the frames of one stream, in order."""

    def __init__(self, style: Style, rgb: tuple[int, int, int]) -> None:
        self._style, self._rgb = style, np.divide(rgb, 255)
        self._palettes = Palettes()
        self._shades: dict[int, Floats] = {}

    def cover(self, canvas: Canvas, masks: Masks, time_s: float) -> None:
        # Largest last, so that a doubt within a face leaves no blot on its cover.
        masks = masks[np.argsort(masks.xyxy[:, 3] - masks.xyxy[:, 1], kind="stable")]
        fills = canvas.coding.from_rgb(self._fills(canvas, masks, time_s))
        boxes = masks.xyxy.astype(np.intp)
        squares = masks.shape != Shape.ELLIPSE
        first = 0
        for plane in canvas.planes:
            channels = fills[..., first : first + plane.shape[2]]
            first += plane.shape[2]
            stored = (channels if plane.dtype.kind == "f" else channels.round()).astype(plane.dtype)
            self._paint(plane, _in_plane(boxes, plane, canvas), stored, squares)
        if (alpha := canvas.alpha) is not None:
            places, peak = _in_plane(boxes, alpha, canvas), canvas.coding.peak
            telling = np.array([_has_detail(alpha, place, peak) for place in places.tolist()], bool)
            opaque = np.full((telling.sum(), 1, 1, 1), peak, alpha.dtype)
            self._paint(alpha, places[telling], opaque, squares[telling])

    def _fills(self, canvas: Canvas, masks: Masks, time_s: float) -> Floats:
        """A small RGB picture per mask, to be stretched over it."""
        if self._style == "solid":
            return np.tile(self._rgb, (len(masks), 1, 1, 1))
        colours = self._palettes.colours(canvas, masks.key.tolist(), masks.xyxy.tolist(), time_s)
        rows, columns = MOSAIC_GRID if self._style == "pixelate" else SMOOTH_GRID
        _, grid_rows, grid_columns, _ = colours.shape
        field = _easing(columns, grid_columns) @ colours
        field = (_easing(rows, grid_rows) @ field.swapaxes(1, 2)).swapaxes(1, 2)
        return field * self._mosaics(masks) if self._style == "pixelate" else field

    def _mosaics(self, masks: Masks) -> Floats:
        """Shades that make a smooth field read as a mosaic. Each track keeps a pattern of its own.

        One pattern for all would be a ruler laid over every face, and show its proportions.
        """
        self._shades = {
            track: self._shades[track] if track in self._shades else _random_shades(seed=box)
            for track, box in zip(masks.key.tolist(), masks.xyxy.tolist(), strict=True)
        }
        return np.reshape([self._shades[key] for key in masks.key.tolist()], (-1, *MOSAIC_GRID, 1))

    def _paint(self, plane: Samples, places: Indices, fills: Samples, squares: Flags) -> None:
        """The geometry is worked out for all masks at once, since a crowd has hundreds."""
        inner = places[:, 2:] - places[:, :2]
        rims = rims_px(inner) * (~squares & (self._style == "blur"))
        outer = places + rims[:, None] * (-1, -1, 1, 1)
        in_plane = outer.clip(0, np.tile(plane.shape[1::-1], 2))
        in_paint = in_plane - np.tile(outer[:, :2], 2)
        table = np.column_stack([in_plane, in_paint, inner, rims, squares]).tolist()
        stretch = cv2.INTER_LINEAR if self._style == "blur" else cv2.INTER_NEAREST
        for fill, row in zip(fills, table, strict=True):
            left, top, right, bottom, x1, y1, x2, y2, width, height, rim, square = row
            part, shown = plane[top:bottom, left:right], np.s_[y1:y2, x1:x2]
            if not part.size:
                continue
            size = width + 2 * rim, height + 2 * rim
            paint = cv2.resize(fill, size, interpolation=stretch)[shown]
            if not square:
                cover, picture = stencil(width, height, rim)
                paint = _blend(paint, part, cover[shown], picture[shown])
            part[:] = paint.reshape(part.shape)


def _random_shades(seed: list[int]) -> Floats:
    return 1 + MOSAIC_CONTRAST * np.random.default_rng(np.abs(seed)).uniform(-1, 1, MOSAIC_GRID)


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


def _in_plane(boxes: Indices, plane: Samples, canvas: Canvas) -> Indices:
    scaled = boxes * np.tile(np.divide(plane.shape[1::-1], (canvas.width, canvas.height)), 2)
    return np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(np.intp)


def _has_detail(alpha: Samples, place: list[int], peak: float) -> bool:
    left, top, right, bottom = place
    x, y = (right - left) // 4, (bottom - top) // 4
    middle = alpha[max(top + y, 0) : max(bottom - y, 0), max(left + x, 0) : max(right - x, 0)]
    if not middle.size:
        return False
    coarse = cv2.resize(middle.astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA)
    bends = np.abs(cv2.Laplacian(coarse, -1))[1:-1, 1:-1]
    return bool((bends > ALPHA_DETAIL * peak).mean() > 0.2)
