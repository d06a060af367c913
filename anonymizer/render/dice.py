"""Random numbers that stay with a track.

A mask's box follows its face's proportions. A cover that was drawn the same way in every box would
be a ruler laid over the face, so each track's is drawn a little differently.
"""

import numpy as np

from anonymizer.core.boxes import Floats
from anonymizer.core.masks import Masks


class Dice:
    def __init__(self, *shape: int) -> None:
        self._shape = shape
        self._thrown: dict[int, Floats] = {}

    def step(self, masks: Masks, rgb: Floats) -> Floats:
        """`(masks, *shape)`, in -1..1, seeded by what a track first shows, so that runs repeat.

        The box alone would not do: pictures of one face often have the same.
        """
        keys = masks.key.tolist()
        seeds = np.abs(np.concatenate([masks.xyxy, 255 * rgb], axis=1)).astype(np.uint32)
        self._thrown = {
            key: self._thrown[key] if key in self._thrown else self._throw(seed)
            for key, seed in zip(keys, seeds.tolist(), strict=True)
        }
        return np.array([self._thrown[key] for key in keys])

    def _throw(self, seed: list[int]) -> Floats:
        return np.random.default_rng(seed).uniform(-1, 1, self._shape)
