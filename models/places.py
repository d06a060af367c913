"""Places in the atlas to learn from, and how often each is drawn."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from models.atlas import Atlas
from models.geometry import around, iou, log_uniform, sizes
from models.shards import Mark

SAME_IOU = 0.35
SMALLEST_PX, FULL_WEIGHT_PX = (
    10,
    20,
)  # A smaller target matters less, since nobody can recognise it.
PLACES_ANYWHERE, PICTURES_AT_ONCE = 400_000, 256


@dataclass(frozen=True)
class Places:
    pictures: Tensor
    xyxy: Tensor

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(self.pictures[rows], self.xyxy[rows])


class Pool:
    """Places that are drawn by a fixed weight, times a hardness that training may revise."""

    def __init__(self, places: Places, weights: Tensor, hardness: Tensor | None = None) -> None:
        self.places, self._weights = places, weights
        self.hardness = torch.full_like(weights, 0.3) if hardness is None else hardness

    def draw(self, count: int) -> Tensor:
        totals = (self._weights * self.hardness).double().cumsum(0)
        return torch.searchsorted(totals, torch.rand(count) * totals[-1]).clamp(max=len(totals) - 1)


def targets(atlas: Atlas) -> Pool:
    is_target = (atlas.labels[..., 4] >= Mark.LOOSE) & (sizes(atlas.labels) >= SMALLEST_PX)
    return _pool(atlas, atlas.labels, is_target)


def mistakes(atlas: Atlas, candidates: Tensor) -> Pool:
    """The mined candidates that match no label. The surer the scanner was, the harder."""
    is_mistake = unmatched(atlas, candidates)
    pool = _pool(atlas, candidates, is_mistake)
    pool.hardness = (2 * candidates[..., 4][is_mistake]).sigmoid() / 2
    return pool


def anywhere(atlas: Atlas) -> Pool:
    pictures = torch.randint(len(atlas), [PLACES_ANYWHERE])
    shapes = atlas.shapes[pictures, 0]
    size = log_uniform(0.03, 0.9, PLACES_ANYWHERE, 1) * shapes.amin(-1, keepdim=True)
    extent = size.clamp(min=12) * log_uniform(0.6, 1, PLACES_ANYWHERE, 2)
    xyxy = around(extent / 2 + torch.rand(PLACES_ANYWHERE, 2) * (shapes - extent), extent)
    return Pool(Places(pictures, xyxy), atlas.weights[pictures])


def unmatched(atlas: Atlas, candidates: Tensor) -> Tensor:
    pairs = zip(
        candidates.split(PICTURES_AT_ONCE), atlas.labels.split(PICTURES_AT_ONCE), strict=True
    )
    overlap = torch.cat([iou(one[:, :, None], known[:, None]).amax(-1) for one, known in pairs])
    return (overlap < SAME_IOU) & candidates[..., 4].isfinite()


def _pool(atlas: Atlas, table: Tensor, is_chosen: Tensor) -> Pool:
    """A crowd's members each count for less, or a few photos would be all that is learnt."""
    weights = is_chosen * (sizes(table) / FULL_WEIGHT_PX).clamp(max=1) ** 3
    weights = weights * atlas.weights[:, None] / (3 + weights.sum(1, keepdim=True)) ** 0.35
    return Pool(Places(is_chosen.nonzero()[:, 0], table[is_chosen][:, :4]), weights[is_chosen])


class Mixture:
    """Draws a fixed share of each batch from each pool, shuffled."""

    def __init__(self, shares: dict[Pool, float], batch: int) -> None:
        self._pools = list(shares)
        self._counts = [int(batch * share / sum(shares.values())) for share in shares.values()]
        self._counts[0] += batch - sum(self._counts)

    def draw(self) -> Places:
        self._rows = [pool.draw(n) for pool, n in zip(self._pools, self._counts, strict=True)]
        self._order = torch.rand(sum(self._counts)).argsort()
        parts = [pool.places[rows] for pool, rows in zip(self._pools, self._rows, strict=True)]
        every = Places(torch.cat([p.pictures for p in parts]), torch.cat([p.xyxy for p in parts]))
        return every[self._order]

    def revise(self, hardness: Tensor) -> None:
        """Take note of how hard the last batch's places were."""
        parts = hardness[self._order.argsort()].split(self._counts)
        for pool, rows, part in zip(self._pools, self._rows, parts, strict=True):
            pool.hardness[rows] = torch.lerp(pool.hardness[rows], part, 0.5)
