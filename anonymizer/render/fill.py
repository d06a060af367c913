"""What is painted over a mask: its surroundings drawn inwards, under a dome of one colour.

Pixels outside the masks are published anyway, so the fill uses them freely. The cells under a mask
are read in one place, `Fill.colours`. Arrays are `(masks, channels, cells)`, in stored values.
"""

from functools import cache

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, areas
from anonymizer.core.canvas import Canvas
from anonymizer.core.masks import Shape
from anonymizer.render.cells import CELLS, Overlaps, pooled, sample_quarters
from anonymizer.render.layout import Layout

SPREADS = ((0.7, 1.0), (1.5, 0.1), (3.5, 0.01))  # Gaussians: the width in cells, and the weight.
# In squared reach, which is 0 at a mask's centre and 1 at its rim.
UNSEEN_UP_TO, SEEN_FROM = 1.001, 1.12  # A cell that a moving mask sets free must not pop.
FAR = 2  # Nearer surroundings count for more, or the sky would show within a fringe of hair.
MEASURED_UP_TO = 1.3
DOME_TOP, DOME_FOOT = 0.0, 1.8  # As in a true blur, the rim is still over a third face.
MOTTLES = 6  # Random patches along a side.
MOTTLING, TINTING = 0.07, 0.02  # Their most change to the brightness, and to red and blue.
PEERS = 0.15, 0.7  # Ratios of area, between which a dome comes to show on a larger mask.
SHADING = 0.25  # A head is brighter in its middle than at its hair and its sides.
ALIKE_WITHIN = 0.03  # Of the range: a tone this near its surroundings differs only by rounding.
DISTINCT_FROM = 0.1
MOTTLED_BETWEEN = 0.02, 0.05  # Contrasts. A false mask on a plain wall must stay plain.
NO_COLOUR = 0.5  # The grey of a plate or a zone with nothing around it.
TRACE = 1e-6  # Keeps a ratio defined where there is nothing to weigh.


class Fill:
    """Only ellipses have domes: a plate or a zone gives away nothing at all."""

    def __init__(self, canvas: Canvas, layout: Layout, opacity: Floats) -> None:
        """The dome of a mask that has ended sinks with its `opacity`."""
        self._coding = canvas.coding
        self._areas = areas(layout.windows)
        self._overlaps = overlaps = Overlaps.of(layout)
        domed = layout.masks.shape == Shape.ELLIPSE
        self._heights = opacity * domed
        rise = _ramp(overlaps.reach, DOME_FOOT, DOME_TOP)
        self._domes = rise * rise * (3 - 2 * rise)

        nearest = np.minimum(overlaps.by_window(np.minimum, overlaps.nearest), FAR)
        seen = _ramp(nearest, UNSEEN_UP_TO, SEEN_FROM)
        seen *= np.square(np.square(FAR / np.maximum(nearest, 1)))
        weights = _ramp(overlaps.reach[overlaps.own], MEASURED_UP_TO, 0)
        if not domed.all():
            barred = pooled((overlaps.nearest <= UNSEEN_UP_TO).astype(np.float32)) > 0
            barred &= ~domed[overlaps.mask, None]
            weights *= domed[:, None] & ~overlaps.by_window(np.logical_or, barred)
        if canvas.alpha is not None:
            # The colour of a transparent pixel is arbitrary.
            solid = np.square(sample_quarters(canvas.alpha, layout)[:, 0] / self._coding.peak)
            seen = seen * solid
            weights = weights * (pooled(solid) + 100 * TRACE)

        planes = [sample_quarters(plane, layout) for plane in canvas.planes]
        quarters = np.concatenate([*planes, np.ones_like(planes[0][:, :1])], axis=1)
        self._cells = pooled(quarters)[:, :-1]
        quarters *= seen[:, None]
        self._seen = pooled(quarters)  # With the weights as a last channel.
        self._weights = (weights / (weights.sum(axis=1, keepdims=True) + TRACE))[:, :, None]

    def __len__(self) -> int:
        return len(self._cells)

    def colours(self) -> Floats:
        """The mean RGB under each mask, weighted towards its middle."""
        rgb = self._coding.to_rgb((self._cells @ self._weights)[..., 0])
        return np.where(self._weights.any(axis=1), rgb, NO_COLOUR)

    def fields(self, rgb: Floats, luck: Floats) -> Floats:
        """`(masks, rows, columns, channels)`, whose `colours` are near `rgb` under full domes.

        `luck`, `(masks, 3, mottles)`, makes each face a little uneven in a way of its own.
        """
        coding, black = self._coding, self._coding.black[:, None]
        tones = coding.from_rgb(rgb).astype(np.float32)[..., None]
        spread = self._seen @ _spreading()
        around = (spread[:, :-1] + TRACE * tones) / (spread[:, -1:] + TRACE)

        gap = tones - around @ self._weights
        contrast = np.abs(gap).max(axis=1, keepdims=True) / coding.peak
        tones -= gap * np.exp(-np.square(contrast / ALIKE_WITHIN))

        # The surroundings show through a dome's flanks, so its top makes up for them.
        flanks = self._weights * (1 - self._domes[self._overlaps.own, :, None])
        mean_height = 1 - flanks.sum(axis=1, keepdims=True)
        tops = tones + (tones - around) @ flanks / np.maximum(mean_height, 0.5)
        tops = coding.from_rgb(coding.to_rgb(tops[..., 0])).astype(np.float32)[..., None]

        height, colour = self._merged(tops)
        relief = np.minimum(contrast / DISTINCT_FROM, 1)
        colour += (colour - black) * (SHADING * relief * (height - mean_height))
        fields = around + height * (colour - around)
        shares = np.array([[MOTTLING, TINTING, 0], [MOTTLING, 0, 0], [MOTTLING, 0, TINTING]])
        mottles = (coding.forward.T * rgb[:, None]) @ shares @ luck
        mottles *= _ramp(contrast, *MOTTLED_BETWEEN) * self._heights[:, None, None]
        fields += mottles.astype(np.float32) @ _mottling()
        fields = fields.clip(0, coding.peak)
        return np.asarray(fields.swapaxes(1, 2).reshape(len(fields), CELLS, CELLS, -1))

    def _merged(self, tops: Floats) -> tuple[Floats, Floats]:
        """The height and colour of all domes as one. A small mask leaves no blot on a large one."""
        overlaps, mask = self._overlaps, self._overlaps.mask
        share = _ramp(self._areas[mask] / self._areas[overlaps.window], *PEERS)
        share *= self._heights[mask]
        domes = np.multiply(self._domes, share[:, None], dtype=np.float32)[:, None]
        terms = np.concatenate([domes * tops[mask], domes, np.square(np.square(domes))], axis=1)
        sums = overlaps.by_window(np.add, terms)
        # The root of fourth powers is near the highest dome, with no crease where two meet.
        height = np.minimum(np.sqrt(np.sqrt(sums[:, -1:])), 1)
        return height, sums[:, :-2] / (sums[:, -2:-1] + TRACE)


def _ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    return np.minimum(np.maximum((values - zero_at) * (1 / (one_at - zero_at)), 0), 1)


@cache
def _mottling() -> Floats:
    """`(mottles, cells)`: enlarges smoothly."""
    axis = cv2.resize(np.eye(MOTTLES), (CELLS, MOTTLES), interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.kron(axis, axis), np.float32)


@cache
def _spreading() -> Floats:
    """`(cells, cells)`: how much each counts at each other. Wide tails reach a hole's middle."""
    places = np.indices((CELLS, CELLS)).reshape(2, -1)
    squared = np.square(places[:, None] - places[:, :, None]).sum(axis=0)
    bells = [weight / width**2 * np.exp(-squared / (2 * width**2)) for width, weight in SPREADS]
    return np.asarray(np.sum(bells, axis=0), np.float32)
