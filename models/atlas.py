"""Every training picture, decoded as a pyramid into one array on the device that trains."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from anonymizer.core.boxes import Floats, Pixels, sizes
from anonymizer.core.picture import Picture
from models import invented, shards
from models.recipes import Recipe, Use
from models.shards import Entry, Mark

LEVELS, MOST_LABELS = 6, 512
PATTERNS, PATTERN_PX = 800, 256
DECODED_AT_ONCE = 512


class _Source(NamedTuple):
    """Without an entry, it is an invented pattern."""

    entry: Entry | None
    use: Use
    is_retouched: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return self.entry.size if self.entry else (PATTERN_PX, PATTERN_PX)

    @property
    def labels(self) -> Floats:
        """The largest ones, marked no higher than their collection deserves."""
        if not (self.entry and self.use.mark):
            return np.zeros((0, 5))
        labels = self.entry.labels[np.argsort(-sizes(self.entry.labels[:, :4]))[:MOST_LABELS]]
        return np.column_stack([labels[:, :4], labels[:, 4].clip(max=self.use.mark)])


class Atlas:
    """`labels` is `(pictures, MOST_LABELS, 5)`, and `shapes` each level's width and height."""

    def __init__(self, corpus: Path, recipe: Recipe) -> None:
        self.recipe = recipe
        sources = list(_sources(corpus, recipe, np.random.default_rng(0)))
        full = torch.tensor([source.size for source in sources])
        self.shapes = -(-full[:, None] // 2 ** torch.arange(LEVELS)[:, None])
        counts = self.shapes.prod(-1)
        self._starts = counts.flatten().cumsum(0).view_as(counts) - counts
        self._pixels = torch.empty(int(counts.sum()), 3, dtype=torch.uint8)
        self._decode(sources)

        labels = np.zeros((len(sources), MOST_LABELS, 5), np.float32)
        for rows, source in zip(labels, sources, strict=True):
            rows[: len(source.labels)] = source.labels
        self.labels = torch.tensor(labels)
        self.ground = torch.tensor([source.use.ground for source in sources])
        self.weights = torch.tensor([float(source.use.weight) for source in sources])

    def __len__(self) -> int:
        return len(self.labels)

    def _decode(self, sources: list[_Source]) -> None:
        def pyramid(number: int) -> Pixels:
            source, rng = sources[number], np.random.default_rng(number)
            if source.entry:
                rgb = cv2.imdecode(np.frombuffer(source.entry.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            else:
                rgb = invented.abstract(PATTERN_PX, rng)
            if source.is_retouched:
                self.recipe.retouch(rgb, source.labels, rng)
            levels = map(Picture(rgb).halved, range(LEVELS))
            return np.concatenate([level.reshape(-1, 3) for level in levels])

        filled = 0
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for numbers in batched(range(len(sources)), DECODED_AT_ONCE):
                for pixels in pool.map(pyramid, numbers):
                    self._pixels[filled : filled + len(pixels)] = torch.from_numpy(pixels)
                    filled += len(pixels)

    def add_labels(self, labels: Tensor) -> None:
        """`labels` is padded as the atlas's own are. Those that are there already come first."""
        every = torch.cat([self.labels, labels], 1)
        order = (every[..., 4] == Mark.ABSENT).byte().argsort(dim=1, stable=True)[:, :MOST_LABELS]
        self.labels = every.take_along_dim(order[..., None], 1)

    def render(
        self, pictures: Tensor, levels: Tensor, corners: Tensor, steps: Tensor, side: int
    ) -> tuple[Tensor, Tensor]:
        """`(n, side, side, 3)` views in 0..1, and how much of each pixel is in its picture.

        Point `p` of a view is point `corner + steps @ p` of the full-size picture.
        """
        scale = 0.5 ** levels[:, None]
        starts, shapes = self._starts[pictures, levels], self.shapes[pictures, levels]
        return _bilinear(
            self._pixels, starts, shapes, corners * scale, steps * scale[..., None], side
        )


def levels_for(steps: Tensor) -> Tensor:
    """For views of `steps` picture pixels to each of their own, as `Picture.cut` chooses."""
    return (0.3 + steps.log2()).floor().clamp(0, LEVELS - 1).long()


@torch.compile(dynamic=False)
def _bilinear(
    pixels: Tensor, starts: Tensor, shapes: Tensor, corners: Tensor, steps: Tensor, side: int
) -> tuple[Tensor, Tensor]:
    along = torch.arange(side, device=pixels.device) + 0.5
    corners, steps, shapes = (one[..., None, None] for one in (corners, steps, shapes))
    x, y = (
        corners[:, axis] + steps[:, axis, 0] * along + steps[:, axis, 1] * along[:, None] - 0.5
        for axis in (0, 1)
    )
    rgb, inside = 0, 0
    for column in (x.floor(), x.floor() + 1):
        for row in (y.floor(), y.floor() + 1):
            is_in = (column >= 0) & (column < shapes[:, 0]) & (row >= 0) & (row < shapes[:, 1])
            weight = (1 - (x - column).abs()) * (1 - (y - row).abs()) * is_in
            at = starts[:, None, None] + (row.long() * shapes[:, 0] + column.long()) * is_in
            rgb, inside = rgb + weight[..., None] * pixels[at], inside + weight
    return rgb / 255, inside


def _sources(corpus: Path, recipe: Recipe, rng: Generator) -> Iterator[_Source]:
    with ThreadPoolExecutor() as pool:
        read = list(pool.map(shards.read, sorted(corpus.rglob("*.npz"))))
    for entry in [*(entry for shard in read for entry in shard), *[None] * PATTERNS]:
        use = recipe.use_of(entry.collection if entry else "patterns")
        if rng.random() < use.share:
            yield _Source(entry, use, rng.random() < recipe.retouched_share)
