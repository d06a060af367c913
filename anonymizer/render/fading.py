"""Lets a mask that has ended melt away instead of popping off."""

import numpy as np

from anonymizer.core.boxes import Floats
from anonymizer.core.masks import Masks, Shape

FADE_S = 0.2


class Fading:
    def __init__(self) -> None:
        self._masks, self._ages_s = Masks.of(), np.empty(0)

    def __bool__(self) -> bool:
        return len(self._ages_s) > 0

    def step(self, masks: Masks, elapsed_s: float) -> tuple[Masks, Floats]:
        """The masks followed by those that linger, and the opacity of each."""
        ages_s = np.zeros(len(masks))
        if ended := set(self._masks.key.tolist()).difference(masks.key.tolist()):
            lingers = np.array([key in ended for key in self._masks.key.tolist()])
            lingers &= self._ages_s + elapsed_s < FADE_S
            lingers &= self._masks.shape != Shape.RECTANGLE  # A zone ends where its user ended it.
            masks = masks.followed_by([self._masks[lingers]])
            ages_s = np.concatenate([ages_s, self._ages_s[lingers] + elapsed_s])
        self._masks, self._ages_s = masks, ages_s
        return masks, 1 - ages_s / FADE_S
