"""An operator's corrections. Each names what it changes, so none can land on the wrong thing."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from anonymizer.core.boxes import Floats
from anonymizer.core.masks import Shape

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Number = Annotated[int, Meta(gt=-(2**24), lt=2**24)]
Box = tuple[Number, Number, Number, Number]


class _Edit(Struct, frozen=True, tag_field="edit", forbid_unknown_fields=True):
    @property
    def key(self) -> str:
        """What it changes. A later edit with the same key replaces it."""
        raise NotImplementedError


class KeepVisible(_Edit, frozen=True, tag="keep-visible"):
    person: Count

    @property
    def key(self) -> str:
        return f"person {self.person}"


class Verdict(_Edit, frozen=True, tag="verdict"):
    """Covers a track whatever its evidence, or says that it is nothing to hide."""

    track: Count
    verdict: Literal["cover", "false"]

    @property
    def key(self) -> str:
        return f"track {self.track}"


class Drawing(_Edit, frozen=True, tag="drawing"):
    """A mask from the first of `frames` to the last, moving evenly from each box to the next."""

    id: Count
    shape: Shape
    frames: Annotated[tuple[Count, ...], Meta(min_length=1)]
    boxes: tuple[Box, ...]

    def __post_init__(self) -> None:
        if len(self.frames) != len(self.boxes) or (np.diff(self.frames) <= 0).any():
            raise ValueError("a drawing needs rising frames, and a box for each")
        if any(right <= left or bottom <= top for left, top, right, bottom in self.boxes):
            raise ValueError("a mask is empty")

    @property
    def key(self) -> str:
        return f"drawing {self.id}"

    def shows_on(self, frame: int) -> bool:
        return self.frames[0] <= frame <= self.frames[-1]

    def box_on(self, frame: int) -> Floats:
        return np.array([np.interp(frame, self.frames, edge) for edge in np.transpose(self.boxes)])


Edit = KeepVisible | Verdict | Drawing
Edits = Mapping[str, Edit]
NO_EDITS: Edits = {}


def by_key(edits: Iterable[Edit]) -> dict[str, Edit]:
    return {edit.key: edit for edit in edits}
