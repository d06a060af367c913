"""What is remembered of one person, and how well a face somewhere else fits that."""

from dataclasses import dataclass, field

import numpy as np

from anonymizer.analysis.persons.appearance import blended, difference
from anonymizer.core.boxes import Floats, centres, sizes

LOOK_MEMORY, RESTLESSNESS_MEMORY, VELOCITY_MEMORY = 0.7, 0.85, 0.7  # From one update to the next.
LEAST_TOLERANCE, MOST_TOLERANCE, TOLERANCE_PER_RESTLESSNESS = 0.13, 0.3, 2.0
LEEWAY, UNBROKEN_S, COMPANY_S = 2.0, 0.3, 3.0
MEMORY_S, MEMORY_IN_COMPANY_S, LONGEST_UNSEEN_S = 5.0, 2.0, 15.0
REACH, REACH_PER_S, MOST_REACH = 0.8, 1.5, 3.0  # In face sizes.
MOST_COASTING_S, MOST_GROWTH = 0.7, 1.7


@dataclass(eq=False)
class Person:
    """`xyxy` is where they were at `placed_s`, and `seen_s` when their face last showed plainly.

    `track` is their latest, and `row` its place among this frame's faces, if it has one.
    `restlessness` is how much their look usually changes between updates.
    """

    number: int
    xyxy: Floats
    look: Floats
    placed_s: float
    seen_s: float
    track: int = 0
    row: int | None = None
    clear_for_s: float = 0
    restlessness: float = 0.08
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    in_company_s: float = -np.inf

    def has_company(self, time_s: float) -> bool:
        return time_s - self.in_company_s < COMPANY_S

    def tolerance(self, time_s: float) -> float:
        """Someone who sits still must match closely, as must anyone in company. A dancer cannot."""
        if self.has_company(time_s):
            return LEAST_TOLERANCE
        wanted = TOLERANCE_PER_RESTLESSNESS * self.restlessness
        return min(max(wanted, LEAST_TOLERANCE), MOST_TOLERANCE)

    def is_forgotten(self, time_s: float) -> bool:
        """Someone who is being held is still placed, though not seen."""
        memory_s = MEMORY_IN_COMPANY_S if self.has_company(self.seen_s) else MEMORY_S
        return time_s - self.placed_s > memory_s or time_s - self.seen_s > LONGEST_UNSEEN_S

    def could_look(self, change: float, time_s: float) -> bool:
        """Whether their track may still be theirs. One that never lost them gets some leeway."""
        leeway = LEEWAY if time_s - self.seen_s < UNBROKEN_S else 1
        return bool(np.isinf(change) or change < leeway * self.tolerance(time_s))

    def meet(self, xyxy: Floats, time_s: float) -> None:
        self.move_to(xyxy, time_s)
        self.seen_s = time_s

    def move_to(self, xyxy: Floats, time_s: float) -> None:
        if time_s > self.placed_s:
            speed = (centres(xyxy) - centres(self.xyxy)) / (time_s - self.placed_s)
            self.velocity = speed + VELOCITY_MEMORY * (self.velocity - speed)
        self.xyxy, self.placed_s = xyxy, time_s

    def learn(self, look: Floats, change: float) -> None:
        self.look = blended(self.look, look, 1 - LOOK_MEMORY)
        if np.isfinite(change):
            self.restlessness = change + RESTLESSNESS_MEMORY * (self.restlessness - change)

    def misfit(self, xyxy: Floats, looks: Floats, time_s: float) -> Floats:
        """For each face, the worst of its distance, size and look, each as a share of its limit."""
        absent_s = time_s - self.placed_s
        expected = centres(self.xyxy) + self.velocity * min(absent_s, MOST_COASTING_S)
        reach = sizes(self.xyxy) * min(REACH + REACH_PER_S * absent_s, MOST_REACH)
        distance = np.hypot(*(centres(xyxy) - expected).T) / reach
        growth = np.abs(np.log(sizes(xyxy) / sizes(self.xyxy))) / np.log(MOST_GROWTH)
        return np.max(
            [distance, growth, difference(looks, self.look) / self.tolerance(time_s)], axis=0
        )
