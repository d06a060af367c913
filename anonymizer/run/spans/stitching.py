"""Makes one recording of those of the spans, which overlap, and number their regions apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from anonymizer.analysis.persons.linker import LIKELY_EVIDENCE
from anonymizer.core.boxes import Indices, areas, intersection, iou
from anonymizer.core.columns import Integers
from anonymizer.core.regions import Regions
from anonymizer.plan.decision import Decision
from anonymizer.plan.recording import Recorder
from anonymizer.run.spans.part import Findings

SAME_REGION_IOU = 0.6
LEAST_SHARED = 0.9  # Of a mask, that the next span's must hold for it to be no thinner.
COMPARED_EVERY = 3  # Frames, in matching the numbers.

type Pair = tuple[Regions, Regions]
"""A frame as the earlier span saw it, and as the later one did."""


def stitch(
    found: Sequence[Findings], owned: Sequence[range], decision: Decision, recorder: Recorder
) -> list[int]:
    """Gives `recorder` every frame. Returns the spans that the one before overruled.

    That has seen more of the past, so it has the say for as long as the later one lacks a mask.
    """
    overruled = list[int]()
    earlier, done = _Renumbered(found[0], 0), 0
    for index, (findings, own) in enumerate(zip(found[1:], owned[1:], strict=True), 1):
        later = _Renumbered(findings, earlier.highest)
        shared = range(max(later.frames.start, done), min(earlier.frames.stop, own.stop))
        pairs = list(zip(earlier.regions(shared), later.regions(shared), strict=True))
        lacking = [
            number
            for number, pair in zip(shared, pairs, strict=True)
            if number in own and _is_thinner(pair, decision)
        ]
        handover = lacking[-1] + 1 if lacking else own.start
        if lacking:
            overruled.append(index)
        later.carry_on(pairs, max(handover - 1 - shared.start, 0))
        for regions in earlier.regions(range(done, handover)):
            recorder.step(regions)
        earlier, done = later, handover
    for regions in earlier.regions(range(done, earlier.frames.stop)):
        recorder.step(regions)
    return overruled


class _Renumbered:
    """A span's regions, with numbers above `taken` unless they carry on an earlier span's."""

    def __init__(self, findings: Findings, taken: int) -> None:
        self._recording, self._taken = findings.recording, taken
        self.frames = range(findings.first, findings.first + len(self._recording))
        tables = (block.regions for block in self._recording.blocks())
        own = max(int(np.max([t.track, t.person], initial=0)) for t in tables)
        self.highest = taken + own
        self._tracks = np.arange(taken, self.highest + 1, dtype=np.int32)
        self._persons, self._shots = self._tracks.copy(), 0

    def regions(self, frames: range) -> Iterator[Regions]:
        first = self.frames.start
        for regions in self._recording.regions(frames.start - first, frames.stop - first):
            yield replace(
                regions,
                track=self._tracks[regions.track],
                person=self._persons[regions.person],
                moment=replace(regions.moment, shot=regions.moment.shot + self._shots),
            )

    def carry_on(self, pairs: Sequence[Pair], last: int) -> None:
        """Take the earlier span's numbers. `last` is the pair after which this one has the say."""
        self._shots = pairs[last][0].moment.shot - pairs[last][1].moment.shot
        # The nearer a frame is to that, the more it counts.
        nearest = [*pairs[last::-COMPARED_EVERY], *pairs[last + 1 :: COMPARED_EVERY]]
        sides = zip(*(_counterparts(*pair) for pair in nearest), strict=True)
        theirs, own = (first.followed_by(others) for first, *others in sides)
        rows = _first_matches(theirs.track, own.track)
        self._tracks[own.track[rows] - self._taken] = theirs.track[rows]
        # A faint face may not have been given to its person yet.
        order = np.argsort(own.evidence <= LIKELY_EVIDENCE, kind="stable")
        rows = order[_first_matches(theirs.person[order], own.person[order])]
        self._persons[own.person[rows] - self._taken] = theirs.person[rows]


def _counterparts(earlier: Regions, later: Regions) -> Pair:
    """The regions that both saw, row for row, the surest first."""
    overlap = iou(later.xyxy.astype(float), earlier.xyxy.astype(float))
    overlap *= later.kind[:, None] == earlier.kind
    own, theirs = np.nonzero(overlap > SAME_REGION_IOU)
    order = np.lexsort([-overlap[own, theirs], -later.evidence[own]])
    return earlier[theirs[order]], later[own[order]]


def _first_matches(theirs: Integers, own: Integers) -> Indices:
    """The first row of each of the `own` numbers, unless an earlier one took the same of `theirs`.

    Otherwise someone could pass for a person who is kept visible.
    """
    firsts = np.sort(np.unique(own, return_index=True)[1])
    return firsts[np.unique(theirs[firsts], return_index=True)[1]]


def _is_thinner(pair: Pair, decision: Decision) -> bool:
    earlier, later = (decision(regions).masks.xyxy.astype(float) for regions in pair)
    shared = intersection(earlier[:, None], later).max(axis=1, initial=0)
    return bool((shared < LEAST_SHARED * areas(earlier)).any())
