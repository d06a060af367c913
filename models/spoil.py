"""Spoils batches of views in the ways that real footage is spoilt."""

import math
import random

import torch
from torch import Tensor
from torch.nn import functional

from models.geometry import around, centres, extents, uniform

BLOCK_PX, BLUR_REACH_PX = 8, 3


def spoil(rgb: Tensor, subjects: Tensor) -> Tensor:
    """`rgb` is `(n, side, side, 3)` in 0..1, in no particular order."""
    rgb = _recoloured(rgb)
    part = _some(rgb, 0.08)
    rgb[part] = _occluded(rgb[part], subjects[part])
    for share, harm in ((0.1, _darkened), (0.25, _blurred), (0.02, _combed), (0.12, _grainy)):
        part = _some(rgb, share)
        rgb[part] = harm(rgb[part])
    part = _some(rgb, 0.25)
    rgb[part] = _compressed(rgb[part])
    return rgb.clamp_(0, 1)


def _some(batch: Tensor, share: float) -> slice:
    """A run of fixed length, so that the device never has to report a count."""
    length = math.ceil(share * len(batch))
    start = random.randint(0, len(batch) - length)
    return slice(start, start + length)


def _each(rgb: Tensor, low: float, high: float) -> Tensor:
    return uniform(low, high, len(rgb), 1, 1, 1)


def _normal(rgb: Tensor, spread: float, channels: int = 1) -> Tensor:
    return spread * torch.randn(len(rgb), 1, 1, channels)


def _luma(rgb: Tensor) -> Tensor:
    return 0.299 * rgb[..., :1] + 0.587 * rgb[..., 1:2] + 0.114 * rgb[..., 2:]


def _recoloured(rgb: Tensor) -> Tensor:
    saturation = _each(rgb, 0.6, 1.3) * (_each(rgb, 0, 1) > 0.06)
    cast = _normal(rgb, 0.05, 3) * (1 + 4 * (_each(rgb, 0, 1) < 0.06))
    gains = (_normal(rgb, 0.15) + cast).exp()
    return _graded(rgb, saturation, gains, _normal(rgb, 0.035), _normal(rgb, 0.1).exp())


@torch.compile(dynamic=False)
def _graded(rgb: Tensor, saturation: Tensor, gains: Tensor, lift: Tensor, gamma: Tensor) -> Tensor:
    return (torch.lerp(_luma(rgb), rgb, saturation) * gains + lift).clamp(1e-4, 1) ** gamma


def _darkened(rgb: Tensor) -> Tensor:
    return rgb ** _each(rgb, 0.8, 1.6) * _each(rgb, 0.25, 0.7) * _normal(rgb, 0.2, 3).exp()


def _occluded(rgb: Tensor, subjects: Tensor) -> Tensor:
    """Slide a bar, or part of another view, over up to half of each subject, from any side."""
    count, extent = len(rgb), extents(subjects)
    axis = functional.one_hot(torch.randint(2, [count]), 2)
    shift = axis * uniform(0.6, 0.9, count, 1) * torch.randn(count, 1).sign() * extent
    low, high = around(centres(subjects) + shift, 1.2 * extent)[..., None].split(2, 1)
    along = torch.arange(rgb.shape[1])
    across, down = ((low <= along) & (along <= high)).unbind(1)
    plain = (_each(rgb, 0, 0.8) + _normal(rgb, 0.07, 3)).clamp(0, 1)
    other = torch.where(_each(rgb, 0, 1) < 0.5, rgb.roll((1, len(along) // 2), (0, 1)), plain)
    return torch.where((across[:, None] & down[:, :, None])[..., None], other, rgb)


def _blurred(rgb: Tensor) -> Tensor:
    """Out of focus, or streaked by a movement in any direction."""
    across = torch.arange(-BLUR_REACH_PX, BLUR_REACH_PX + 1.0)
    angle, length = _each(rgb, 0, math.pi), _each(rgb, 0.6, 2.2)
    width = torch.where(_each(rgb, 0, 1) < 0.45, 0.75 * length, 0.35)
    along = across * angle.cos() + across[:, None] * angle.sin()
    beside = across * angle.sin() - across[:, None] * angle.cos()
    kernels = (-((along / length) ** 2 + (beside / width) ** 2) / 2).flatten(1).softmax(1)
    planes = functional.pad(rgb.permute(3, 0, 1, 2), [BLUR_REACH_PX] * 4, "replicate")
    blurred = functional.conv2d(planes.contiguous(), kernels.view_as(along), groups=len(rgb))
    return blurred.permute(1, 2, 3, 0)


def _combed(rgb: Tensor) -> Tensor:
    is_odd = (torch.arange(rgb.shape[1]) % 2 == 1)[:, None, None]
    return torch.where(is_odd, rgb.roll(random.randint(1, 3), 2), rgb)


def _grainy(rgb: Tensor) -> Tensor:
    return rgb + _each(rgb, 0.008, 0.035) * torch.randn_like(rgb[..., :1])


def _compressed(rgb: Tensor) -> Tensor:
    """Round each block's cosine transform, as JPEG and video codecs do, and colour more."""
    along = torch.arange(BLOCK_PX)
    cosines = functional.normalize((math.pi * along[:, None] * (along + 0.5) / BLOCK_PX).cos())
    transform = torch.kron(cosines, cosines)
    steps = _each(rgb, 0.02, 0.1) * (1 + 0.35 * (along + along[:, None]).flatten())

    def rounded(planes: Tensor, coarseness: float) -> Tensor:
        blocks = planes.unfold(1, BLOCK_PX, BLOCK_PX).unfold(2, BLOCK_PX, BLOCK_PX)
        step = coarseness * steps[..., None, :]
        kept = (blocks.flatten(-2) @ transform.T / step).round() * step @ transform
        return kept.view_as(blocks).permute(0, 1, 4, 2, 5, 3).reshape(planes.shape)

    luma = _luma(rgb)
    return rounded(luma, 1) + rounded(rgb - luma, 1.8)
