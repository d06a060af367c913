"""Where each track was, and what was seen of it, on each frame of the timeline."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.tracking.association import match
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.analysis.tracking.timeline import Timeline
from anonymizer.core.boxes import Floats, Indices, centres
from anonymizer.core.columns import Columns, Integers

STRENGTH_KEPT = 0.8  # From one sighting to the next.

CELL = np.dtype([("box", "f4", 4), ("lift", "f4"), ("conflict", "f4"), ("travel", "f4", 2)])
"""A track on a frame. `lift` is 0 where it was unseen. `travel` adds up the motion under it."""


@dataclass(frozen=True)
class Tracks(Columns):
    """`xyxy` is where each is on the newest frame. `serial` never changes, and is never reused."""

    xyxy: Floats
    seen_s: Floats
    strength: Floats
    serial: Integers

    @classmethod
    def unseen(cls, count: int, first_serial: int) -> Self:
        serials = np.arange(first_serial, first_serial + count, dtype=np.int32)
        return cls(np.zeros((count, 4), np.float32), np.zeros(count), np.zeros(count), serials)


class History:
    """`cells` has a row for each entry of the timeline, and a column for each of `tracks`."""

    def __init__(self, timeline: Timeline, rule: TemporalRule) -> None:
        self._timeline, self._rule, self._begun = timeline, rule, 0
        self.tracks, self.cells = Tracks.unseen(0, 0), np.zeros((0, 0), CELL)

    def carry_forward(self) -> None:
        """Add the row of the timeline's newest frame, moving every track along the flow."""
        row = np.zeros((1, len(self.tracks)), CELL)
        if len(self.tracks) and (motion := self._timeline.entries[-1].motion):
            moved = motion.forward(centres(self.tracks.xyxy))
            self.tracks.xyxy[:] += np.tile(moved, 2)
            row["travel"] = self.cells["travel"][-1] + moved
        self.cells = np.concatenate([self.cells, row])

    def add(self, seen: Sightings) -> None:
        """Give each sighting on the newest frame to a track, old or new."""
        lifts = seen.evidence - self._rule.floor_for(seen.xyxy)
        xyxy, conflicts, lifts = seen.xyxy[lifts > 0], seen.conflict[lifts > 0], lifts[lifts > 0]
        if not len(lifts):
            return
        time_s, known = self._timeline.entries[-1].time_s, self.tracks
        owner = match(xyxy, lifts, known.xyxy, known.strength, time_s - known.seen_s)
        if (is_new := owner < 0).any():
            owner[is_new] = self._begin(xyxy[is_new])
        tracks, row = self.tracks, self.cells[-1]
        row["box"][owner], row["lift"][owner], row["conflict"][owner] = xyxy, lifts, conflicts
        tracks.xyxy[owner], tracks.seen_s[owner] = xyxy, time_s
        tracks.strength[owner] = np.maximum(lifts, STRENGTH_KEPT * tracks.strength[owner])

    def forget(self, frames: int) -> None:
        """Drop the oldest rows, and the tracks that were seen only there."""
        forgotten, self.cells = self.cells[:frames], self.cells[frames:]
        if forgotten["lift"].any():
            alive = self.cells["lift"].any(axis=0)
            self.cells, self.tracks = self.cells.compress(alive, axis=1), self.tracks[alive]

    def _begin(self, xyxy: Floats) -> Indices:
        """Add tracks, traced back through the frames that are still to be decided."""
        entries, current = self._timeline.entries, self._timeline.current
        columns = np.zeros((len(entries), len(xyxy)), CELL)
        travel, points = columns["travel"], centres(xyxy)
        for index in reversed(range(current, len(entries) - 1)):
            motion, later = entries[index + 1].motion, travel[index + 1]
            assert motion is not None
            travel[index] = later + motion.backward(points + later)
        travel[:current] = travel[current]
        added = len(self.tracks) + np.arange(len(xyxy))
        self.cells = np.concatenate([self.cells, columns], axis=1)
        self.tracks = self.tracks.followed_by([Tracks.unseen(len(xyxy), self._begun)])
        self._begun += len(xyxy)
        return added
