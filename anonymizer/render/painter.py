"""Paints masks onto frames. What is under a mask has no say, beyond one rounded colour."""

from collections.abc import Iterator

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, areas
from anonymizer.core.canvas import Canvas, Samples
from anonymizer.core.masks import Masks
from anonymizer.render.alpha import cover_alpha
from anonymizer.render.dice import Dice
from anonymizer.render.fading import Fading
from anonymizer.render.fill import MOTTLES, Fill
from anonymizer.render.layout import Layout
from anonymizer.render.mosaic import BLOCKS, blocks, tiled
from anonymizer.render.shapes import feathers, hidden, stencil
from anonymizer.render.tones import Tones
from anonymizer.settings import Style


class Painter:
    """Covers the frames of one shot, in order.

    A frame that is no later than the last, such as another page of a document, is covered afresh.
    """

    def __init__(self, style: Style, rgb: tuple[int, int, int]) -> None:
        self._style, self._rgb = style, np.divide(rgb, 255)
        self._time_s = -np.inf
        self._forget()

    @property
    def is_fading(self) -> bool:
        """Whether the next frame needs `cover` even if it has no masks."""
        return bool(self._fading)

    def cover(self, canvas: Canvas, masks: Masks, time_s: float) -> None:
        elapsed_s = max(time_s - self._time_s, 0)
        self._time_s = time_s
        if not len(masks) and not self.is_fading:
            return
        if not elapsed_s:
            self._forget()
        opacity: Floats = np.ones(len(masks))
        if self._style == "blur":
            masks, opacity = self._fading.step(masks, elapsed_s)
        boxes = masks.xyxy.astype(float)
        within = (boxes[:, :2] < (canvas.width, canvas.height)) & (boxes[:, 2:] > 0)
        # Largest last, so that a doubt within a face leaves no blot on its cover.
        order = np.lexsort([areas(boxes), opacity])
        order = order[within[order].all(axis=1)]
        if len(order):
            layout = Layout.of(masks[order], canvas)
            opacity = opacity[order]
            self._paint(canvas, layout, self._fills(canvas, layout, opacity, elapsed_s), opacity)

    def _forget(self) -> None:
        self._tones, self._fading = Tones(), Fading()
        self._fill_dice = Dice(3, MOTTLES**2)
        self._block_dice = Dice(BLOCKS, BLOCKS, 1)

    def _fills(self, canvas: Canvas, layout: Layout, opacity: Floats, elapsed_s: float) -> Floats:
        """A small picture per mask, in stored values."""
        masks = layout.masks
        if self._style == "solid":
            return np.tile(canvas.coding.from_rgb(self._rgb), (len(masks), 1, 1, 1))
        fill = Fill(canvas, layout, opacity)
        rgb = self._tones.step(masks.key, fill.colours(), elapsed_s)
        fields = fill.fields(rgb, self._fill_dice.step(masks, rgb))
        if self._style == "pixelate":
            return blocks(fields, layout, self._block_dice.step(masks, rgb), canvas.coding)
        return fields

    def _paint(self, canvas: Canvas, layout: Layout, fills: Floats, opacity: Floats) -> None:
        peak = canvas.coding.peak
        rims = (feathers(layout.masks) * (self._style == "blur")).tolist()
        groups: dict[tuple[int, ...], list[Iterator[tuple[Samples, Samples]]]] = {}
        for plane in canvas.planes:
            own, fills = fills[..., : plane.shape[2]], fills[..., plane.shape[2] :]
            groups.setdefault(plane.shape[1::-1], []).append(self._enlarged(own, plane, layout))
        for size, planes in groups.items():  # Planes of one size share their stencils.
            shapes = layout.placings[size].shapes
            for (across, down), rim, share, *strokes in zip(
                shapes, rims, opacity.tolist(), *planes, strict=True
            ):
                if rim:
                    weights = stencil(across, down, rim, share)
                    for part, paint in strokes:
                        _blend(paint, part, *weights, peak)
                else:
                    under = hidden(across, down)[..., None]
                    for part, paint in strokes:
                        np.copyto(part, _stored(paint, part, peak), where=under)
        if canvas.alpha is not None:
            cover_alpha(canvas.alpha, layout.placing(canvas.alpha), opacity == 1, peak)

    def _enlarged(
        self, fills: Floats, plane: Samples, layout: Layout
    ) -> Iterator[tuple[Samples, Samples]]:
        """Each window of the plane, with its paint."""
        placing = layout.placing(plane)
        parts = placing.parts(plane)
        paints = list(_workable(fills, plane))
        if self._style == "solid":
            return zip(parts, paints, strict=True)
        if self._style == "pixelate":
            return zip(parts, tiled(paints, layout.masks, placing), strict=True)
        return (
            (part, cv2.resize(paint, part.shape[1::-1], interpolation=cv2.INTER_CUBIC))
            for part, paint in zip(parts, paints, strict=True)
        )


def _workable(fills: Floats, plane: Samples) -> Samples:
    """In a type that OpenCV enlarges and blends."""
    if plane.dtype == np.uint8:
        return np.ascontiguousarray(fills + 0.5, np.uint8)
    return np.ascontiguousarray(fills, np.float32)


def _stored(paint: Samples, part: Samples, peak: float) -> Samples:
    paint = paint if paint.ndim == 3 else paint[..., None]
    if paint.dtype == part.dtype == np.uint8:
        return paint
    legal = paint.clip(0, peak)
    return (legal if part.dtype.kind == "f" else legal.round()).astype(part.dtype)


def _blend(paint: Samples, part: Samples, cover: Floats, picture: Floats, peak: float) -> None:
    if part.dtype != np.uint8:
        kept = np.where(picture[..., None] > 0, part, 0)  # Not even a NaN gets through.
        mixed = np.atleast_3d(paint) * cover[..., None] + kept * picture[..., None]
        part[:] = _stored(mixed, part, peak)
    elif part[0].flags.c_contiguous and part.strides[0] > 0:
        cv2.blendLinear(paint, part, cover, picture, part)
    else:  # OpenCV cannot write to such a view, as of the colours in RGBA.
        part[:] = cv2.blendLinear(paint, part, cover, picture).reshape(part.shape)
