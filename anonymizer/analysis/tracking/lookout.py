"""Notices what appears on a frame, and is gone again by the next one that is examined whole.

What moves shows on the frame before, and what it reveals shows on the later one. A face that comes
and goes between examinations is on neither, however briefly it shows and whatever stirs around it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate

import cv2
import numpy as np

from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from anonymizer.core.boxes import Floats, Pixels, from_xywh

SPOT_PX = 14  # Differences are averaged over a square that fits within a small face.
SURPRISING = 0.3  # A spot's mean difference, as a share of its contrast plus `NOISE`.
NOISE = 20  # Grey levels of a thumbnail.
REACH_PX = 12  # How far a face's centre may be from the spot that gives it away.
MOST_STRIDES = 5  # At a high frame rate, a face fades in too slowly to show from frame to frame.
NEIGHBOURS = np.ones((3, 3), np.uint8)


def surprises(thumbnails: Sequence[Thumbnail], motions: Sequence[Motion]) -> Iterator[Floats]:
    """For each frame but the two ends, boxes around what appears on it and is gone by the last.

    `motions` lead from each frame to the next. Boxes are `(n, 4)`, in pixels of the picture.
    """
    to_last = list(accumulate((-motion.flow for motion in motions[:0:-1]), _extended))[::-1]
    unexplained = np.zeros_like(thumbnails[0].detail)
    stride = math.ceil(len(motions) / MOST_STRIDES)
    for index, forth in enumerate(to_last):
        start, thumbnail = index - index % stride, thumbnails[index + 1]
        back = reduce(_extended, (motion.flow for motion in motions[start : index + 1]))
        unexplained |= _unlike(thumbnail, thumbnails[start], back)
        if unexplained.any():
            unexplained &= _unlike(thumbnail, thumbnails[-1], forth)
        yield _boxes_around(unexplained, thumbnail)


def _extended(flow: Floats, step: Floats) -> Floats:
    """The flow that takes one `step` and then follows `flow`."""
    return step + _pulled(flow, step, cv2.INTER_NEAREST)


def _pulled[Values: (Pixels, Floats)](values: Values, flow: Floats, interpolation: int) -> Values:
    """For each pixel, the value at the far end of its flow."""
    flags = interpolation | cv2.WARP_RELATIVE_MAP
    return np.asarray(cv2.remap(values, flow, None, flags, borderMode=cv2.BORDER_REPLICATE))


def _unlike(thumbnail: Thumbnail, other: Thumbnail, flow: Floats) -> Pixels:
    """A mask of the spots that `other` shows neither at the end of their flow nor in place."""
    detail = thumbnail.detail
    if detail.shape != flow.shape[:2]:
        across, down = np.divide(detail.shape, flow.shape[:2])[::-1]
        scaled = cv2.transform(flow, np.diag([across, down]))
        flow = np.asarray(cv2.resize(scaled, detail.shape[::-1]), np.float32)
    expected = _pulled(other.detail, flow, cv2.INTER_LINEAR)
    spot = _kernel_size(SPOT_PX, thumbnail)
    # The flow smears over the edge of whatever moves, and drags the still background along.
    moved, still = (cv2.blur(cv2.absdiff(detail, grey), spot) for grey in (expected, other.detail))
    # A slight error of the flow makes as much difference as there is contrast.
    contrast = cv2.blur(cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, NEIGHBOURS), spot)
    allowed = cv2.convertScaleAbs(contrast, alpha=SURPRISING, beta=SURPRISING * NOISE)
    return np.asarray(cv2.compare(cv2.min(moved, still), allowed, cv2.CMP_GT))


def _boxes_around(mask: Pixels, thumbnail: Thumbnail) -> Floats:
    if not mask.any():
        return np.zeros((0, 4))
    reach = np.ones(_kernel_size(2 * REACH_PX, thumbnail)[::-1], np.uint8)
    outlines, _ = cv2.findContours(
        cv2.dilate(mask, reach), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes = from_xywh([cv2.boundingRect(outline) for outline in outlines])
    return boxes * np.tile(np.divide(thumbnail.picture_size, mask.shape[::-1]), 2)


def _kernel_size(side_px: int, thumbnail: Thumbnail) -> tuple[int, int]:
    """The odd width and height that span about `side_px` of the picture in a thumbnail's detail."""
    rows, columns = thumbnail.detail.shape
    width, height = thumbnail.picture_size
    return int(side_px * columns / width) | 1, int(side_px * rows / height) | 1
