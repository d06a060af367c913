"""An operator's corrections. Each names what it changes, so none can land on the wrong thing."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta, Struct

from anonymizer.core.boxes import Floats
from anonymizer.core.masks import Shape

LAST_FRAME = 2**31 - 1

type Count = Annotated[int, Meta(ge=0, le=LAST_FRAME)]
type Number = Annotated[int, Meta(gt=-(2**24), lt=2**24)]
type Box = tuple[Number, Number, Number, Number]
type Seconds = Annotated[float, Meta(ge=0, le=1e9)]
type Shift = Annotated[float, Meta(gt=-(2**24), lt=2**24)]
type Factor = Annotated[float, Meta(gt=0, lt=2**16)]
type Nudge = tuple[Shift, Shift, Factor, Factor]
"""A move to the right and down, and what the width and the height are multiplied by.

The move is in the mask's own widths and heights, so that it fits a face that comes or goes.
"""

NO_NUDGE: Nudge = (0, 0, 1, 1)


class _Edit(Struct, frozen=True, tag_field="edit", forbid_unknown_fields=True):
    changes_output: ClassVar[bool] = True

    @property
    def key(self) -> str:
        """What it changes. A later edit with the same key replaces it."""
        raise NotImplementedError

    def describe(self) -> str:
        """A short plain sentence, for a record of the review."""
        raise NotImplementedError


class KeepVisible(_Edit, frozen=True, tag="keep-visible"):
    person: Count

    @property
    def key(self) -> str:
        return f"person {self.person}"

    def describe(self) -> str:
        return f"Person {self.person} is left visible"


class Verdict(_Edit, frozen=True, tag="verdict"):
    """Overrules a track's evidence. Only `someone-else` holds if its person is left visible."""

    track: Count
    verdict: Literal["cover", "someone-else", "false"]

    @property
    def key(self) -> str:
        return f"track {self.track}"

    def describe(self) -> str:
        meanings = {
            "cover": "is covered whatever its evidence",
            "someone-else": "is covered, as someone other than the person left visible",
            "false": "is nothing to hide",
        }
        return f"Track {self.track} {meanings[self.verdict]}"


class Correction(_Edit, frozen=True, tag="correction"):
    """Nudges a person's masks from the first of `frames` to the last, and ends them early."""

    person: Count
    frames: tuple[Count, ...] = ()
    nudges: tuple[Nudge, ...] = ()
    first: Count = 0
    last: Count = LAST_FRAME

    def __post_init__(self) -> None:
        if len(self.frames) != len(self.nudges) or not _rises(self.frames):
            raise ValueError("a correction needs rising frames, and a nudge for each")
        if self.last < self.first:
            raise ValueError("a mask ends before it begins")

    @property
    def key(self) -> str:
        return f"correction {self.person}"

    def describe(self) -> str:
        changes = [f"is adjusted on {_frames(self.frames)}"] if self.frames else []
        if self.first > 0:
            changes.append(f"starts at frame {self.first}")
        if self.last < LAST_FRAME:
            changes.append(f"ends at frame {self.last}")
        return f"The mask of person {self.person} {' and '.join(changes) or 'is as it was found'}"

    def shows_on(self, frame: int) -> bool:
        return self.first <= frame <= self.last

    def nudge_on(self, frame: int) -> Floats:
        if self.frames and self.frames[0] <= frame <= self.frames[-1]:
            return between(self.frames, self.nudges, frame)
        return np.array(NO_NUDGE, float)


class Drawing(_Edit, frozen=True, tag="drawing"):
    """A mask from the first of `frames` to the last, moving evenly from each box to the next.

    The operator placed it by hand on the frames `pinned`, so later corrections leave those alone.
    """

    id: Annotated[int, Meta(ge=0, lt=2**30 - 1)]
    shape: Shape
    frames: Annotated[tuple[Count, ...], Meta(min_length=1)]
    boxes: tuple[Box, ...]
    pinned: tuple[Count, ...] = ()

    def __post_init__(self) -> None:
        if len(self.frames) != len(self.boxes) or not _rises(self.frames):
            raise ValueError("a drawing needs rising frames, and a box for each")
        if any(right <= left or bottom <= top for left, top, right, bottom in self.boxes):
            raise ValueError("a mask is empty")

    @property
    def key(self) -> str:
        return f"drawing {self.id}"

    def describe(self) -> str:
        left, top, right, bottom = self.boxes[0]
        shape = "An oval" if self.shape == Shape.ELLIPSE else "A box"
        place = "at" if len(set(self.boxes)) == 1 else "that moves from"
        return f"{shape} {place} {left},{top},{right},{bottom} is added on {_frames(self.frames)}"

    def shows_on(self, frame: int) -> bool:
        return self.frames[0] <= frame <= self.frames[-1]

    def box_on(self, frame: int) -> Floats:
        return between(self.frames, self.boxes, frame)


class Mute(_Edit, frozen=True, tag="mute"):
    """In seconds after the first frame."""

    id: Count
    start_s: Seconds
    end_s: Seconds

    def __post_init__(self) -> None:
        if self.end_s <= self.start_s:
            raise ValueError("a muted range ends before it begins")

    @property
    def key(self) -> str:
        return f"mute {self.id}"

    def describe(self) -> str:
        return f"The sound is muted from {self.start_s:.2f} s to {self.end_s:.2f} s"


class Dismissal(_Edit, frozen=True, tag="dismissal"):
    """A track was looked at on this frame and needs nothing, whichever doubt leads there."""

    changes_output = False
    track: Count
    frame: Count

    @property
    def key(self) -> str:
        return f"doubt {self.track} {self.frame}"

    def describe(self) -> str:
        return f"The doubt about track {self.track} on frame {self.frame} is dismissed"


class Match(_Edit, frozen=True, tag="match"):
    """Whether two persons are one. It joins their cards; only `KeepVisible` uncovers anyone."""

    changes_output = False
    person: Count
    other: Count
    same: bool

    @property
    def key(self) -> str:
        return f"match {min(self.person, self.other)} {max(self.person, self.other)}"

    def describe(self) -> str:
        return f"Person {self.other} is {'' if self.same else 'not '}person {self.person}"


type Edit = KeepVisible | Verdict | Correction | Drawing | Mute | Dismissal | Match
type Edits = Mapping[str, Edit]
NO_EDITS: Edits = {}


def by_key(edits: Iterable[Edit]) -> dict[str, Edit]:
    return {edit.key: edit for edit in edits}


def of_kind[AnyEdit: _Edit](edits: Edits, kind: type[AnyEdit]) -> list[AnyEdit]:
    return [edit for edit in edits.values() if isinstance(edit, kind)]


def tracks_judged(edits: Edits, *verdicts: str) -> list[int]:
    return [edit.track for edit in of_kind(edits, Verdict) if edit.verdict in verdicts]


def accepted_tracks(edits: Edits) -> list[int]:
    """Those that are covered whatever their evidence."""
    return tracks_judged(edits, "cover", "someone-else")


def visible_persons(edits: Edits) -> list[int]:
    return [edit.person for edit in of_kind(edits, KeepVisible)]


def muted_ranges(edits: Edits) -> list[tuple[float, float]]:
    return sorted((mute.start_s, mute.end_s) for mute in of_kind(edits, Mute))


def between(frames: Sequence[int], rows: Sequence[Sequence[float]], frame: int) -> Floats:
    """The row on `frame`: evenly between its neighbours, and held before and after them all."""
    after = bisect_right(frames, frame)
    near = slice(max(after - 1, 0), after + 1)
    return np.array([np.interp(frame, frames[near], values) for values in np.transpose(rows[near])])


def _rises(frames: Sequence[int]) -> bool:
    return all(earlier < later for earlier, later in pairwise(frames))


def _frames(frames: Sequence[int]) -> str:
    return f"frames {frames[0]} to {frames[-1]}" if len(frames) > 1 else f"frame {frames[0]}"
