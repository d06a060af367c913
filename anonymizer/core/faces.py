"""What analysis hands to covering, plans and doubts: the possible faces of one frame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.boxes import Floats

Integers = NDArray[np.int32]

COLUMNS = ("track", "x1", "y1", "x2", "y2", "evidence", "conflict", "seen")
HUNDREDTHS = 100


@dataclass(frozen=True)
class Faces:
    """One row of `COLUMNS` per face, in order of track.

    Everything is a whole number, so that a saved plan repeats a run exactly. `shot` counts the
    scene cuts so far.
    """

    rows: Integers = field(default_factory=lambda: np.empty((0, len(COLUMNS)), np.int32))
    shot: int = 0

    @classmethod
    def of(
        cls,
        tracks: ArrayLike,
        masks: Floats,
        evidence: ArrayLike,
        conflict: ArrayLike = 0,
        seen: ArrayLike = True,
        shot: int = 0,
    ) -> Self:
        rows = np.empty((len(masks), len(COLUMNS)), np.int32)
        rows[:, 0], rows[:, 7] = tracks, seen
        rows[:, 1:3], rows[:, 3:5] = np.floor(masks[:, :2]), np.ceil(masks[:, 2:])
        rows[:, 5] = np.ceil(np.multiply(evidence, HUNDREDTHS))
        rows[:, 6] = np.multiply(conflict, HUNDREDTHS)
        return cls(rows[np.argsort(rows[:, 0])], shot)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[Any]) -> Faces:
        return replace(self, rows=self.rows[chosen])

    @property
    def tracks(self) -> Integers:
        return self.rows[:, 0]

    @property
    def masks(self) -> Integers:
        """The box around each mask's ellipse, margin included."""
        return self.rows[:, 1:5]

    @property
    def evidence(self) -> Floats:
        return self.rows[:, 5] / HUNDREDTHS

    @property
    def conflict(self) -> Floats:
        return self.rows[:, 6] / HUNDREDTHS

    @property
    def seen(self) -> NDArray[np.bool_]:
        """False where a face was carried over from other frames."""
        return self.rows[:, 7] > 0
