"""Finds the moments at which a face is most likely to have been left exposed."""

import heapq
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import Flags, centres, containing, ellipse_reach, extents, paired_iou
from anonymizer.plan.decision import Decided

Kind = Literal["near miss", "conflict", "bridged gap", "lost track"]

PER_SHOT, MOST = 5, 200
SHOT_S = 10.0  # A longer shot gets its share of doubts again every this many seconds.
STEP_S = 0.09  # Doubts are timed no more finely than this, as evidence changes no faster.
NEAR = 4.0  # Evidence further below the decision than this is no doubt.
CLASH = 0.5  # Conflict from which the sources count as disagreeing.
SURE, GAP_S = 2.0, 0.2
RECOGNISABLE_MASK_PX, PLAIN_MASK_PX = 30, 150
SAME_PLACE_IOU = 0.3
MIDDLE_CORNERS = 0.17 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])  # Shares of a mask.
GAP_PRIORITY, LOST_PRIORITY = 0.25, 0.4


class Doubt(Struct, frozen=True):
    """`frame` and `mask` show it best. `priority`, from 0 to 1, ranks the doubts."""

    priority: float
    kind: Kind
    start_s: float
    end_s: float
    frame: int
    track: int
    mask: tuple[int, int, int, int]


@dataclass
class _Span:
    """A stretch of one track that is all in one state."""

    state: Literal["uncovered", "bridged", "covered"]
    start_s: float
    end_s: float
    frame: int
    mask: list[int]
    peak: float = -math.inf
    conflict: float = 0
    was_sure: bool = False


class DoubtFinder:
    """Call `step` for each frame, then `flush`. Only the best doubts are kept in memory."""

    def __init__(self, cost_ratio: float) -> None:
        self._cost_ratio = cost_ratio
        self._spans: dict[int, _Span] = {}
        self._in_shot: list[Doubt] = []
        self._best: list[Doubt] = []
        self._shot = 0
        self._shot_began_s, self._stepped_s = 0.0, -math.inf

    def step(self, decided: Decided) -> None:
        regions, moment = decided.regions, decided.regions.moment
        time_s, size = moment.time_s, moment.size
        if moment.shot != self._shot:
            self._end_shot(time_s)
        elif time_s < self._stepped_s + STEP_S:
            return
        elif time_s - self._shot_began_s > SHOT_S:
            self._choose(time_s)
        self._shot, self._stepped_s = moment.shot, time_s
        near = should_cover(decided.staked + NEAR, self._cost_ratio) & ~under_other_masks(decided)
        masks = decided.outlines.round().astype(int)
        covered = decided.covered | should_cover(decided.staked, self._cost_ratio)
        every = regions.track, masks, decided.staked, regions.conflict, regions.seen, covered
        columns = [column[near] for column in every]
        spans = {}
        for track, mask, evidence, conflict, seen, hidden in zip(
            *(c.tolist() for c in columns), strict=True
        ):
            state = "uncovered" if not hidden else "covered" if seen else "bridged"
            span = self._spans.pop(track, None)
            if span is None or span.state != state:
                was_sure = span is not None and (span.was_sure or span.peak > SURE)
                if span:
                    self._close(track, span, size, resumed=state == "covered")
                span = _Span(state, time_s, time_s, moment.frame, mask, was_sure=was_sure)  # type: ignore[arg-type]
            span.end_s, span.conflict = time_s, max(span.conflict, conflict)
            if evidence > span.peak:
                span.peak, span.frame, span.mask = evidence, moment.frame, mask
            spans[track] = span
        for track, span in self._spans.items():
            self._close(track, span, size, resumed=False)
        self._spans, self._size = spans, size

    def flush(self) -> list[Doubt]:
        """Most doubtful first."""
        self._end_shot(0)
        return self._best

    def _end_shot(self, time_s: float) -> None:
        for track, span in self._spans.items():
            self._close(track, span, self._size, resumed=False)
        self._spans = {}
        self._choose(time_s)

    def _choose(self, time_s: float) -> None:
        chosen: list[Doubt] = []
        for doubt in sorted(self._in_shot, key=_priority, reverse=True):
            if len(chosen) < PER_SHOT and not any(_repeats(doubt, other) for other in chosen):
                chosen.append(doubt)
        self._best = heapq.nlargest(MOST, self._best + chosen, key=_priority)
        self._in_shot, self._shot_began_s = [], time_s

    def _close(self, track: int, span: _Span, size: tuple[int, int], *, resumed: bool) -> None:
        left, top, right, bottom = span.mask
        length_s = span.end_s - span.start_s
        kind: Kind
        if span.state == "uncovered":
            kind = "conflict" if span.conflict > CLASH else "near miss"
            priority = 0.8 * math.exp(span.peak) * self._cost_ratio * min(0.5 + length_s, 1)
            at_edge = min(left, top, size[0] - right, size[1] - bottom) < 0
            if span.was_sure and not at_edge:
                kind, priority = "lost track", max(priority, LOST_PRIORITY)
        elif span.state == "bridged" and span.was_sure and resumed and length_s >= GAP_S:
            kind, priority = "bridged gap", GAP_PRIORITY * min(length_s, 1)
        else:
            return
        # A large face gives more away, and takes more evidence to be covered.
        side = max(right - left, bottom - top)
        priority *= min(side / RECOGNISABLE_MASK_PX, 1) ** 4 * min(side / PLAIN_MASK_PX, 1) ** 0.5
        times = round(span.start_s, 3), round(span.end_s, 3)
        self._in_shot.append(
            Doubt(round(priority, 4), kind, *times, span.frame, track, (left, top, right, bottom))
        )


def under_other_masks(decided: Decided) -> Flags:
    """Which uncovered regions have all of their middle under others' masks, so need no look."""
    covered, masks = decided.covered, decided.outlines
    points = (centres(masks) + MIDDLE_CORNERS[:, None] * extents(masks)).reshape(-1, 2)
    point, mask = containing(points, covers := masks[covered])
    hidden = np.zeros(len(points), bool)
    hidden[point[ellipse_reach(covers[mask], points[point]) < 1]] = True
    return np.asarray(hidden.reshape(len(MIDDLE_CORNERS), -1).all(axis=0) & ~covered)


def _repeats(doubt: Doubt, other: Doubt) -> bool:
    """Whether both would send the operator to the same face."""
    if doubt.track == other.track:
        return doubt.kind == other.kind != "bridged gap"
    at_once = doubt.start_s <= other.end_s and other.start_s <= doubt.end_s
    return at_once and bool(paired_iou(np.array(doubt.mask), np.array(other.mask)) > SAME_PLACE_IOU)


def _priority(doubt: Doubt) -> float:
    return doubt.priority
