"""Finds the moments at which a face or plate is most likely to have been left exposed."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import (
    Flags,
    Floats,
    Indices,
    centres,
    containing,
    ellipse_reach,
    extents,
    paired_iou,
    sizes,
)
from anonymizer.core.columns import Columns, Integers
from anonymizer.core.regions import Kind, Moment
from anonymizer.plan.decision import Decided
from anonymizer.plan.edits import (
    Dismissal,
    Edits,
    accepted_tracks,
    of_kind,
    tracks_judged,
    visible_persons,
)
from anonymizer.plan.groups import peaks_of, starts_of

type Reason = Literal["near miss", "conflict", "bridged gap", "lost track"]
type Resolution = Literal["open", "covered", "dismissed"]

PER_SHOT, MOST = 5, 200
SHOT_S = 10.0  # A longer shot gets its share of doubts again every this many seconds.
STEP_MS = 100  # Doubts are timed no more finely than this, as evidence changes no faster.
NEAR = 4.0  # Evidence further below the decision than this is no doubt.
CLASH = 0.5  # Conflict from which the sources count as disagreeing.
SURE, GAP_S = 2.0, 0.2
RECOGNISABLE_MASK_PX, PLAIN_MASK_PX = 30, 150
SAME_PLACE_IOU = 0.1
LEAST_IN_VIDEO = 0.1  # Over many frames, a face would have had its moment of looking like one.
MIDDLE_CORNERS = 0.17 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])  # Shares of a mask.
GAP_PRIORITY, LOST_PRIORITY = 0.25, 0.4
FRAME_PITCH_PX = 2.0**26  # Frames laid side by side this far apart share no box.


class Doubt(Struct, frozen=True):
    """`frame` and `mask` show it best. `priority`, from 0 to 1, ranks the doubts."""

    priority: float
    kind: Reason
    start_s: float
    end_s: float
    frame: int
    track: int
    mask: tuple[int, int, int, int]
    person: int = 0
    frames: tuple[int, int] = (0, 0)
    """The first and the last."""
    target: str = "face"


@dataclass(frozen=True)
class _Rows(Columns):
    """Regions of several frames. `covered` goes by the evidence alone."""

    frame: Indices
    time_s: Floats
    track: Integers
    person: Integers
    kind: NDArray[np.uint8]
    mask: Floats
    staked: Floats
    conflict: Floats
    seen: Flags
    covered: Flags


class DoubtFinder:
    """Call `step` for each frame, or `extend` for many, then `flush`.

    Edits have no say, so that the list stays the same while an operator works through it.
    """

    def __init__(self, cost_ratio: float) -> None:
        self._cost_ratio = cost_ratio
        self._waiting: list[_Rows] = []
        self._best: list[Doubt] = []
        self._sure_tracks = np.empty(0, np.int32)
        self._shot_began = Moment((0, 0), shot=-1)
        self._window = 0.0

    def step(self, decided: Decided) -> None:
        moment = decided.regions.moment
        count = len(decided.regions)
        if is_sampled(round(1000 * moment.time_s), round(1000 * moment.until_s)) or moment.still:
            self.extend(decided, np.full(count, moment.frame), np.full(count, moment.time_s))
        else:
            self._enter_shot(moment)

    def extend(self, decided: Decided, frames: Indices, times_s: Floats) -> None:
        """Take the regions of the next sampled frames, all of one shot."""
        regions = decided.regions
        self._enter_shot(regions.moment)
        near = should_cover(decided.staked + NEAR, self._cost_ratio)
        rows = _Rows(
            frame=frames,
            time_s=times_s,
            track=regions.track,
            person=regions.person,
            kind=regions.kind,
            mask=decided.outlines,
            staked=decided.staked,
            conflict=regions.conflict,
            seen=regions.seen,
            covered=should_cover(decided.staked, self._cost_ratio),
        )
        windows = (times_s - self._shot_began.time_s) // SHOT_S
        for window in np.unique(windows[near]).tolist():
            if window != self._window:
                self._choose()
            self._window = window
            self._waiting.append(rows[near & (windows == window)])

    def flush(self) -> list[Doubt]:
        """Most doubtful first."""
        self._choose()
        return self._best

    def _enter_shot(self, moment: Moment) -> None:
        if moment.shot != self._shot_began.shot:
            self._choose()
            self._shot_began = moment

    def _choose(self) -> None:
        if not self._waiting:
            return
        rows = self._waiting[0].followed_by(self._waiting[1:])
        self._waiting = []
        rows = rows[~under_other_masks(rows.mask, rows.covered, rows.frame)]
        rows = rows[np.lexsort([rows.frame, rows.track])]
        each_kind = (self._ranked(rows[rows.kind == kind]) for kind in np.unique(rows.kind))
        chosen = [doubt for ranked in each_kind for doubt in islice(_distinct(ranked), PER_SHOT)]
        self._best = heapq.nlargest(MOST, self._best + chosen, key=attrgetter("priority"))
        sure = (rows.staked > SURE) | np.isin(rows.track, self._sure_tracks)
        self._sure_tracks = np.unique(rows.track[sure])

    def _ranked(self, rows: _Rows) -> Iterator[Doubt]:
        """One doubt at most for each span: a stretch of one track that is all in one state."""
        bridged = rows.covered & ~rows.seen
        firsts = starts_of(rows.track, rows.covered, bridged)
        lasts = np.append(firsts[1:], len(rows)) - 1
        best = rows[peaks_of(rows.staked, firsts)]
        length_s = rows.time_s[lasts] - rows.time_s[firsts]
        sure_so_far = np.cumsum(best.staked > SURE) - (best.staked > SURE)
        was_sure = sure_so_far > sure_so_far[np.searchsorted(best.track, best.track)]
        was_sure |= np.isin(best.track, self._sure_tracks)
        resumes = np.append((np.diff(best.track) == 0) & best.covered[1:], False)
        inside = (best.mask[:, :2] >= 0) & (best.mask[:, 2:] <= self._shot_began.size)

        is_lost = ~best.covered & was_sure & inside.all(axis=1)
        is_gap = bridged[firsts] & was_sure & resumes & (length_s >= GAP_S)
        clashes = np.maximum.reduceat(rows.conflict, firsts) > CLASH
        kinds = np.select(
            [is_gap, is_lost, clashes], ["bridged gap", "lost track", "conflict"], "near miss"
        )
        nearness = np.exp(np.minimum(best.staked + np.log(self._cost_ratio), 0))
        missed = np.maximum(0.8 * nearness * np.minimum(0.5 + length_s, 1), LOST_PRIORITY * is_lost)
        priorities = np.where(is_gap, GAP_PRIORITY * np.minimum(length_s, 1), missed)
        priorities *= _telling(sizes(best.mask))

        is_faint = (priorities < LEAST_IN_VIDEO) & ~was_sure & (not self._shot_began.still)
        spans = np.flatnonzero((is_gap | ~best.covered) & ~is_faint)
        for span in spans[np.argsort(-priorities[spans], kind="stable")]:
            ends = rows[np.array([firsts[span], lasts[span]])]
            start_s, end_s = ends.time_s.round(3).tolist()
            yield Doubt(
                priority=round(float(priorities[span]), 4),
                kind=kinds[span].item(),
                start_s=start_s,
                end_s=end_s,
                frame=int(best.frame[span]),
                track=int(best.track[span]),
                mask=tuple(best.mask[span].round().astype(int).tolist()),
                person=int(best.person[span]),
                frames=tuple(ends.frame.tolist()),
                target=Kind(best.kind[span]).noun,
            )


def outcomes(doubts: Iterable[Doubt], edits: Edits) -> list[Resolution]:
    """What the operator made of each. Leaving its person visible dismisses a doubt too."""
    covered = set(accepted_tracks(edits))
    false = set(tracks_judged(edits, "false"))
    visible = set(visible_persons(edits))
    dismissals = of_kind(edits, Dismissal)

    def outcome(doubt: Doubt) -> Resolution:
        if doubt.track in covered:
            return "covered"
        first, last = doubt.frames
        seen = any(edit.track == doubt.track and first <= edit.frame <= last for edit in dismissals)
        return "dismissed" if seen or doubt.track in false or doubt.person in visible else "open"

    return [outcome(doubt) for doubt in doubts]


def undismissed(doubts: list[Doubt], edits: Edits) -> list[Doubt]:
    """Those that are neither covered nor dismissed."""
    pairs = zip(doubts, outcomes(doubts, edits), strict=True)
    return [doubt for doubt, outcome in pairs if outcome == "open"]


def is_sampled(time_ms: Indices | int, until_ms: Indices | int) -> Flags:
    """Whether a frame shows at a multiple of `STEP_MS`, or for no known time."""
    return np.asarray((-time_ms % STEP_MS < until_ms - time_ms) | (until_ms <= time_ms))


def under_other_masks(masks: Floats, covered: Flags, frames: Indices | int = 0) -> Flags:
    """Which uncovered regions have all of their middle under others' masks, so need no look."""
    masks = masks + np.multiply.outer(frames, FRAME_PITCH_PX * np.array([1, 0, 1, 0]))
    points = (centres(masks) + MIDDLE_CORNERS[:, None] * extents(masks)).reshape(-1, 2)
    point, mask = containing(points, covers := masks[covered])
    hidden = np.zeros(len(points), bool)
    hidden[point[ellipse_reach(covers[mask], points[point]) < 1]] = True
    return np.asarray(hidden.reshape(len(MIDDLE_CORNERS), -1).all(axis=0) & ~covered)


def _telling(side_px: Floats) -> Floats:
    """A large face gives more away, and takes more evidence to be covered."""
    recognisable = np.minimum(side_px / RECOGNISABLE_MASK_PX, 1) ** 4
    return recognisable * np.minimum(side_px / PLAIN_MASK_PX, 1) ** 0.5


def _distinct(ranked: Iterable[Doubt]) -> Iterator[Doubt]:
    earlier: list[Doubt] = []
    for doubt in ranked:
        if not any(_repeats(doubt, other) for other in earlier):
            earlier.append(doubt)
            yield doubt


def _repeats(doubt: Doubt, other: Doubt) -> bool:
    """Whether both would send the operator to the same face."""
    if doubt.track == other.track:
        return doubt.kind == other.kind != "bridged gap"
    at_once = doubt.start_s <= other.end_s and other.start_s <= doubt.end_s
    return at_once and bool(paired_iou(np.array(doubt.mask), np.array(other.mask)) > SAME_PLACE_IOU)
