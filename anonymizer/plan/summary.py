"""What a review lists of a file: when each track is covered, and the doubts.

An hour of a crowd has ten million regions, so a plan stores this beside them.
"""

from dataclasses import dataclass, fields
from typing import Self

import msgspec
import numpy as np

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import Indices, sizes
from anonymizer.core.columns import Columns
from anonymizer.plan.decision import Decision, staked_evidence
from anonymizer.plan.doubts import Doubt, DoubtFinder, is_sampled
from anonymizer.plan.groups import peaks_of, starts_of
from anonymizer.plan.packing import pack, unpack
from anonymizer.plan.recording import Block, Recording

CLEAR_EVIDENCE = 12  # Past this, a larger picture of a face is the better one.


@dataclass(frozen=True)
class Runs(Columns):
    """Stretches of frames over which a track is all covered by its evidence, or all not.

    They are sorted by track and then by frame. The frame `clearest` shows the track best, with
    a `clarity` that is 0 for what is not covered, and else at least 1. A run is `likely`
    if it is covered and was ever more likely than not.
    """

    track: Indices
    person: Indices
    kind: Indices
    first: Indices
    last: Indices
    clearest: Indices
    clarity: Indices
    likely: Indices

    def joined(self) -> Self:
        """Sorted, and with each run that carries on from another made one with it."""
        runs = self[np.lexsort([self.first, self.track])]
        gaps = np.cumsum(runs.first - np.roll(runs.last, 1) != 1)
        starts = starts_of(runs.track, runs.person, runs.clarity > 0, gaps)
        joined = runs[peaks_of(runs.clarity, starts)]
        joined.first[:] = runs.first[starts]
        joined.last[:] = np.maximum.reduceat(runs.last, starts)
        joined.likely[:] = np.maximum.reduceat(runs.likely, starts)
        return joined


@dataclass(frozen=True)
class Summary:
    runs: Runs
    doubts: list[Doubt]

    @classmethod
    def of(cls, recording: Recording, cost_ratio: float, mask_scale: float) -> Self:
        decision = Decision(cost_ratio, mask_scale)
        finder = DoubtFinder(cost_ratio)
        sampled = is_sampled(recording.times_ms, recording.untils_ms)
        parts = []
        for block in recording.stretches():
            parts.append(_runs(block, cost_ratio))
            rows = sampled[block.frames] | block.regions.moment.still
            frames = block.frames[rows]
            finder.extend(decision(block.regions[rows]), frames, recording.times_ms[frames] / 1000)
        no_runs = Runs(*np.empty((len(fields(Runs)), 0), np.intp))
        return cls(no_runs.followed_by(parts).joined(), finder.flush())

    @classmethod
    def unpacked(cls, runs: bytes, doubts: bytes) -> Self:
        columns = unpack(runs)
        columns["person"] += columns["track"]
        for name in ("last", "clearest"):
            columns[name] += columns["first"]
        return cls(Runs(**columns), msgspec.json.decode(doubts, type=list[Doubt]))

    def packed(self) -> tuple[bytes, bytes]:
        runs = self.runs
        small = {name: runs.columns[name] - runs.first for name in ("last", "clearest")}
        small["person"] = runs.person - runs.track
        return pack(runs.columns | small), msgspec.json.encode(self.doubts)


def _runs(block: Block, cost_ratio: float) -> Runs:
    regions, frames = block.regions, block.frames
    covered = should_cover(staked_evidence(regions), cost_ratio)
    clarity = np.zeros(len(frames), np.intp)
    shown = regions[covered]
    looks = shown.evidence.clip(-CLEAR_EVIDENCE, CLEAR_EVIDENCE) + CLEAR_EVIDENCE + 4 * shown.seen
    clarity[covered] = 1 + 4 * (looks + 3 * np.log(sizes(shown.xyxy.astype(float))))
    starts = starts_of(regions.track, regions.person, covered, frames - np.arange(len(frames)))
    peaks = peaks_of(clarity, starts)
    return Runs(
        track=regions.track[starts].astype(np.intp),
        person=regions.person[starts].astype(np.intp),
        kind=regions.kind[starts].astype(np.intp),
        first=frames[starts],
        last=np.maximum.reduceat(frames, starts),
        clearest=frames[peaks],
        clarity=clarity[peaks],
        likely=np.maximum.reduceat(covered & regions.is_likely, starts).astype(np.intp),
    )
