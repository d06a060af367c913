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
CONTRAST = 0.1


def blocks(fills: Floats, layout: Layout, luck: Floats, coding: Coding) -> Floats:
    """`(masks, rows, columns, channels)` in and out. The blocks start at the masks' corners.

    `luck` gives each block a shade of its own, which makes a smooth fill read as a mosaic.
    """
    boxes = layout.masks.xyxy.astype(float)
    windows = layout.windows
    middles = boxes[:, :2, None] + _sides(boxes)[..., None] * (np.arange(BLOCKS) + 0.5)
    in_cells = (middles - windows[:, :2, None]) * (CELLS / extents(windows))[..., None] - 0.5
    weights = (1 - np.abs(in_cells.clip(0, CELLS - 1)[..., None] - np.arange(CELLS))).clip(0)
    across, down = weights[:, None, 0], weights[:, None, 1]
    blocks = np.moveaxis(down @ np.moveaxis(fills, 3, 1) @ across.swapaxes(2, 3), 1, 3)
    shaded = coding.black + (blocks - coding.black) * (1 + CONTRAST * luck)
    return np.asarray(shaded.clip(0, coding.peak))


def _sides(boxes: Floats) -> Floats:
    return np.maximum(sizes(boxes), 1)[:, None] / BLOCKS


def tiled(blocks: list[Samples], masks: Masks, placing: Placing) -> Iterator[Samples]:
    """Each mask's blocks, enlarged to its window in a plane."""
    boxes, places = masks.xyxy.astype(float), placing.places
    to_blocks = np.zeros((len(boxes), 2, 3))
    sides = _sides(boxes)
    to_blocks[:, (0, 1), (0, 1)] = 1 / (placing.scale * sides)
    to_blocks[..., 2] = ((places[:, :2] + 0.5) / placing.scale - boxes[:, :2]) / sides - 0.5
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    sizes_px = (places[:, 2:] - places[:, :2]).tolist()
    for own, matrix, size in zip(blocks, to_blocks, sizes_px, strict=True):
        yield cv2.warpAffine(own, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
