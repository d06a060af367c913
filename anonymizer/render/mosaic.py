"""Turns fills into square blocks that move with their masks."""

from collections.abc import Iterator

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, extents, sizes
from anonymizer.core.canvas import Coding, Samples
from anonymizer.core.masks import Masks
from anonymizer.render.cells import CELLS
from anonymizer.render.layout import Layout, Placing

BLOCKS = 8  # Along a mask's longer side.
CONTRAST = 0.07


class Mosaic:
    """Shades make a smooth fill read as a mosaic. Each track keeps a random pattern of its own.

    One pattern for all would be a ruler laid over every face, and show its proportions.
    """

    def __init__(self) -> None:
        self._shades: dict[int, Floats] = {}

    def blocks(self, fills: Floats, layout: Layout, coding: Coding) -> Floats:
        """`(masks, rows, columns, channels)` in and out. The blocks start at the masks' corners."""
        boxes, windows = layout.masks.xyxy.astype(float), layout.windows
        middles = boxes[:, :2, None] + _sides(boxes)[..., None] * (np.arange(BLOCKS) + 0.5)
        in_cells = (middles - windows[:, :2, None]) * (CELLS / extents(windows))[..., None] - 0.5
        weights = (1 - np.abs(in_cells.clip(0, CELLS - 1)[..., None] - np.arange(CELLS))).clip(0)
        across, down = weights[:, None, 0], weights[:, None, 1]
        blocks = np.moveaxis(down @ np.moveaxis(fills, 3, 1) @ across.swapaxes(2, 3), 1, 3)
        shaded = coding.black + (blocks - coding.black) * self._patterns(layout.masks)
        return np.asarray(shaded.clip(0, coding.peak))

    def _patterns(self, masks: Masks) -> Floats:
        keys = masks.key.tolist()
        self._shades = {
            key: self._shades[key] if key in self._shades else _random_shades(seed=box)
            for key, box in zip(keys, masks.xyxy.tolist(), strict=True)
        }
        return np.array([self._shades[key] for key in keys])


def _random_shades(seed: list[int]) -> Floats:
    return 1 + CONTRAST * np.random.default_rng(np.abs(seed)).uniform(-1, 1, (BLOCKS, BLOCKS, 1))


def _sides(boxes: Floats) -> Floats:
    return np.maximum(sizes(boxes), 1)[:, None] / BLOCKS


def tiled(blocks: list[Samples], masks: Masks, placing: Placing) -> Iterator[Samples]:
    """Each mask's blocks, enlarged to its window in a plane."""
    boxes, places = masks.xyxy.astype(float), placing.places
    to_blocks, sides = np.zeros((len(boxes), 2, 3)), _sides(boxes)
    to_blocks[:, (0, 1), (0, 1)] = 1 / (placing.scale * sides)
    to_blocks[..., 2] = ((places[:, :2] + 0.5) / placing.scale - boxes[:, :2]) / sides - 0.5
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    sizes_px = (places[:, 2:] - places[:, :2]).tolist()
    for own, matrix, size in zip(blocks, to_blocks, sizes_px, strict=True):
        yield cv2.warpAffine(own, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
