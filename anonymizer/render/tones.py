"""One rounded colour per mask: all that a cover keeps of a face."""

import numpy as np

from anonymizer.core.boxes import Floats
from anonymizer.core.canvas import BT601, Coding
from anonymizer.core.columns import Integers

# Luma, blue and red differences in 0..255. Greys stay grey.
STEPS = np.array([6, 3, 3])
HELD_WITHIN = 0.75  # Steps. Plain rounding would flicker between two levels.
EASING_S = 0.15
MOST_LAG = 1  # Steps. A flash must leave no stale colour.
_YUV = Coding.yuv(8, full_range=True, matrix=BT601)


class Tones:
    """Holds each track's levels until it strays from them, and then glides to the new ones.

    A colour that followed a sliding mask exactly would tell of the pixels that enter and leave it.
    """

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._held = self._shown = np.empty((0, len(STEPS)))

    def step(self, keys: Integers, rgb: Floats, elapsed_s: float) -> Floats:
        """The colours to show, in 0..1. Absent tracks are forgotten."""
        measured = rgb @ _YUV.forward / STEPS
        fresh, tracks = measured.round(), keys.tolist()
        rows = [self._rows.get(key, len(self._held) + row) for row, key in enumerate(tracks)]
        held, shown = (np.concatenate([past, fresh])[rows] for past in (self._held, self._shown))
        self._held = np.where(np.abs(measured - held) > HELD_WITHIN, fresh, held)
        lag = np.minimum(np.maximum(shown - self._held, -MOST_LAG), MOST_LAG)
        self._shown = self._held + lag * np.exp(-elapsed_s / EASING_S)
        self._rows = {key: row for row, key in enumerate(tracks)}
        return ((self._shown * STEPS) @ _YUV.backward).clip(0, 1)
