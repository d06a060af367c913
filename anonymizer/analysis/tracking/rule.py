"""How much the sightings of other frames say of a frame. `anonymize-lab fit-video` fits it."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from anonymizer.core.boxes import Floats, sizes

type Positive = Annotated[float, Meta(gt=0, le=1e6)]
type Amount = Annotated[float, Meta(ge=0, le=1e3)]
type Evidence = Annotated[float, Meta(ge=-1e3, le=1e3)]


class TemporalRule(Struct, frozen=True):
    """The terms of `pooling.pool_lift`. The defaults serve calibrations that hold no rule.

    A sighting's *lift* is its evidence above the floor for its size; fainter ones are not followed.
    `floors` and `agreement_costs` have a value for each of `sizes_px`.
    """

    sizes_px: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (12, 19, 32, 64, 160, 400)
    floors: tuple[Evidence, ...] = (-4.5, -5.89, -6.9, -6.98, -6.45, -5.6)
    agreement_costs: tuple[Evidence, ...] = (0, 0, 0, 0, 0, 0)
    agreement_gain: Amount = 0.5
    company_gain: Amount = 0.0
    agreement_s: Positive = 0.7
    lone_penalty: Amount = 2.2
    hold_fade_per_s: Amount = 20.0
    bridge_fade_per_s: Amount = 4.0
    most_vouched: Amount = 3.5

    def __post_init__(self) -> None:
        lengths = {len(self.sizes_px), len(self.floors), len(self.agreement_costs)}
        if len(lengths) > 1 or (np.diff(self.sizes_px) <= 0).any():
            raise ValueError("a temporal rule needs rising sizes, and a floor and a cost for each")

    @classmethod
    def above(cls, floor: float) -> Self:
        return cls(sizes_px=(1,), floors=(floor,), agreement_costs=(0,))

    def floor_for(self, xyxy: Floats) -> Floats:
        return self._by_size(self.floors, xyxy)

    def agreement_cost_for(self, xyxy: Floats) -> Floats:
        return self._by_size(self.agreement_costs, xyxy)

    def _by_size(self, values: Sequence[float], xyxy: Floats) -> Floats:
        return np.interp(np.log(sizes(xyxy)), np.log(self.sizes_px), values)
