"""Boxes as tensors, with any leading dimensions. Each is `x1, y1, x2, y2`."""

import math

import torch
from torch import Tensor

from anonymizer.analysis.detectors import coding


def centres(xyxy: Tensor) -> Tensor:
    return (xyxy[..., :2] + xyxy[..., 2:4]) / 2


def extents(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:4] - xyxy[..., :2]).clamp(min=0)


def sizes(xyxy: Tensor) -> Tensor:
    return extents(xyxy).amax(-1)


def areas(xyxy: Tensor) -> Tensor:
    return extents(xyxy).prod(-1)


def around(centre: Tensor, extent: Tensor) -> Tensor:
    return torch.cat([centre - extent / 2, centre + extent / 2], -1)


def clipped(xyxy: Tensor, window: Tensor) -> Tensor:
    return xyxy[..., :4].clamp(window[..., :2].tile(2), window[..., 2:4].tile(2))


def iou(one: Tensor, other: Tensor) -> Tensor:
    shared = areas(clipped(one, other))
    return shared / (areas(one) + areas(other) - shared + 1e-6)


def encode(xyxy: Tensor, anchors: Tensor | float) -> Tensor:
    offset = (centres(xyxy) - anchors) / coding.OFFSET_UNIT_PX
    log_size = (extents(xyxy).clamp(min=1) / coding.TYPICAL_FACE_PX).log()
    return torch.cat([offset, log_size / coding.LOG_SIZE_UNIT], -1)


def decode(channels: Tensor, anchors: Tensor | float) -> Tensor:
    extent = coding.TYPICAL_FACE_PX * (channels[..., 2:4] * coding.LOG_SIZE_UNIT).exp()
    return around(anchors + channels[..., :2] * coding.OFFSET_UNIT_PX, extent)


def box_errors(predicted: Tensor, wanted: Tensor) -> Tensor:
    """Between encoded boxes, in shares of the wanted box."""
    error = (predicted - wanted).abs()
    extent = extents(decode(wanted, 0)).clamp(min=4)
    shift = 2 * error[..., :2] * coding.OFFSET_UNIT_PX / extent
    return (shift + error[..., 2:] * coding.LOG_SIZE_UNIT).sum(-1)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return uniform(math.log(low), math.log(high), *shape).exp()
