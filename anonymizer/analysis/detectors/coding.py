"""How the bundled networks express a box, shared by training and by detection."""

import numpy as np

from anonymizer.core.boxes import Floats, around, centres, extents

CELL_PX = 8  # A scanner predicts once per cell.
CROP_PX = 48  # The second look's input.
CROP_CONTEXT = 1.9  # A crop's side, in candidate sizes.
STRIP_SHAPE = 0.28  # Width over height, of a picture's side as the close-up network sees it.
TYPICAL_FACE_PX = 24
# Stretches the box channels to the logit's range, since all five share one int8 scale.
OFFSET_UNIT_PX, LOG_SIZE_UNIT = 4, 1 / 6


def encode(xyxy: Floats, anchors: Floats) -> Floats:
    offset = (centres(xyxy) - anchors) / OFFSET_UNIT_PX
    return np.concatenate([offset, np.log(extents(xyxy) / TYPICAL_FACE_PX) / LOG_SIZE_UNIT], -1)


def decode(channels: Floats, anchors: Floats) -> Floats:
    extent = TYPICAL_FACE_PX * np.exp(channels[:, 2:] * LOG_SIZE_UNIT)
    return around(anchors + channels[:, :2] * OFFSET_UNIT_PX, extent)
