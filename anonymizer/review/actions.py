"""What the page can ask for, and the edits that each request comes to.

An action works on the edits as they are stored at that instant, not as some tab last saw them.
"""

from msgspec import Struct
from msgspec.structs import replace

from anonymizer.plan.edits import (
    LAST_FRAME,
    Box,
    Correction,
    Count,
    Drawing,
    Edit,
    Edits,
    Verdict,
    by_key,
)
from anonymizer.plan.storage import Changes
from anonymizer.review import reshaping
from anonymizer.review.found import Found


class ConflictError(ValueError):
    """What the request names has been changed from elsewhere."""

    def __init__(self) -> None:
        super().__init__("That was changed in another tab or run. The page now shows it as it is.")


class _Action(Struct, tag_field="action", forbid_unknown_fields=True):
    def changes(self, edits: Edits, found: Found) -> Changes:
        raise NotImplementedError


class Store(_Action, tag="store"):
    """Undo and redo say what they `expect` under each key, so as to take back only their own."""

    put: list[Edit] = []
    drop: list[Edit] = []
    expect: dict[str, Edit | None] = {}

    def changes(self, edits: Edits, found: Found) -> Changes:
        if any(edits.get(key) != edit for key, edit in self.expect.items()):
            raise ConflictError
        return {**dict.fromkeys(by_key(self.drop)), **by_key(self.put)}


class Cover(_Action, tag="cover"):
    """Covers a track on this frame, whichever earlier edit left it bare."""

    person: Count
    track: Count
    frame: Count

    def changes(self, edits: Edits, found: Found) -> Changes:
        is_kept = f"person {self.person}" in edits
        changed: list[Edit] = [Verdict(self.track, "someone-else" if is_kept else "cover")]
        correction = _correction(edits, self.person)
        if self.frame < correction.first:
            changed.append(replace(correction, first=0))
        if self.frame > correction.last:
            changed.append(replace(correction, last=LAST_FRAME))
        return by_key(changed)


class _MaskAction(_Action, kw_only=True):
    """Names a `drawing`, or else the mask of a `person`'s `track`, as it is on a frame."""

    frame: Count
    drawing: Count | None = None
    person: Count = 0
    track: Count = 0

    def changes(self, edits: Edits, found: Found) -> Changes:
        if self.drawing is None:
            return by_key([self.corrected(_correction(edits, self.person), found)])
        return by_key([self.redrawn(drawing_in(edits, self.drawing))])

    def corrected(self, correction: Correction, found: Found) -> Correction:
        raise NotImplementedError

    def redrawn(self, drawing: Drawing) -> Drawing:
        raise NotImplementedError


class Reshape(_MaskAction, tag="reshape"):
    box: Box

    def corrected(self, correction: Correction, found: Found) -> Correction:
        outline = found.outline(self.track, self.frame)
        return reshaping.corrected_to(correction, self.frame, outline, self.box)

    def redrawn(self, drawing: Drawing) -> Drawing:
        return reshaping.redrawn_to(drawing, self.frame, self.box)


class Spread(_MaskAction, tag="spread"):
    """Makes this frame's correction hold for the mask's whole time."""

    def corrected(self, correction: Correction, found: Found) -> Correction:
        return reshaping.spread(correction, self.frame, *found.span(self.person))

    def redrawn(self, drawing: Drawing) -> Drawing:
        return reshaping.held_still(drawing, self.frame, drawing.frames[0], drawing.frames[-1])


class Start(_MaskAction, tag="start"):
    def corrected(self, correction: Correction, found: Found) -> Correction:
        return replace(correction, first=self.frame, last=max(correction.last, self.frame))

    def redrawn(self, drawing: Drawing) -> Drawing:
        return reshaping.spanning(drawing, self.frame, max(drawing.frames[-1], self.frame))


class End(_MaskAction, tag="end"):
    def corrected(self, correction: Correction, found: Found) -> Correction:
        return replace(correction, first=min(correction.first, self.frame), last=self.frame)

    def redrawn(self, drawing: Drawing) -> Drawing:
        return reshaping.spanning(drawing, min(drawing.frames[0], self.frame), self.frame)


Action = Store | Cover | Reshape | Spread | Start | End


def drawing_in(edits: Edits, number: int) -> Drawing:
    drawing = edits.get(f"drawing {number}")
    if not isinstance(drawing, Drawing):
        raise ConflictError
    return drawing


def _correction(edits: Edits, person: int) -> Correction:
    none = Correction(person)
    stored = edits.get(none.key)
    return stored if isinstance(stored, Correction) else none
