"""How much the sightings of other frames say of a frame."""

import math
from typing import Self

import numpy as np
from msgspec import Struct

from anonymizer.core.boxes import Floats, sizes


class TemporalRule(Struct, frozen=True):
    """A sighting's *lift* is its evidence above the floor for its size. Fainter ones are lost."""

    sizes_px: tuple[float, ...] = (12, 19, 32, 64, 160, 400)
    floors: tuple[float, ...] = tuple(-4.5 - math.log(n) for n in (1, 4, 11, 12, 7, 3))
    agreement_s: float = 0.7
    agreement_gain: float = 0.5
    lone_penalty: float = 2.2
    hold_fade_per_s: float = 20.0
    bridge_fade_per_s: float = 4.0
    strongest_lift: float = 13.0
    most_vouched: float = 3.5

    @classmethod
    def above(cls, floor: float) -> Self:
        return cls(sizes_px=(1,), floors=(floor,))

    def floor_for(self, xyxy: Floats) -> Floats:
        return np.interp(np.log(sizes(xyxy)), np.log(self.sizes_px), self.floors)
