"""A correction on one frame, carried to the frames between it and the corrections around it."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from anonymizer.core.boxes import Floats, around, centres, extents
from anonymizer.plan.edits import NO_NUDGE, Box, Correction, Drawing, between


def corrected_to(correction: Correction, frame: int, outline: Floats, box: Box) -> Correction:
    """`outline` is the mask as it was found. Frames beyond the corrections keep theirs."""
    nudges = dict(zip(correction.frames, correction.nudges, strict=True))
    nudges[frame] = tuple(_nudge(outline, box).tolist())
    frames = tuple(sorted(nudges))
    return replace(correction, frames=frames, nudges=tuple(nudges[n] for n in frames))


def spread(correction: Correction, frame: int, first: int, last: int) -> Correction:
    frames = tuple(sorted({first, frame, last}))
    nudge = tuple(correction.nudge_on(frame).tolist())
    return replace(correction, frames=frames, nudges=(nudge,) * len(frames))


def redrawn_to(drawing: Drawing, frame: int, box: Box) -> Drawing:
    """The change dies away towards the pinned frames on either side, and holds if there is none."""
    pinned = tuple(sorted({*drawing.pinned, frame}))
    nudges = [_nudge(drawing.box_on(n), box).tolist() if n == frame else NO_NUDGE for n in pinned]
    boxes = {}
    for number in {*drawing.frames, *pinned}:
        old = drawing.box_on(number)
        nudge = between(pinned, nudges, number)
        boxes[number] = around(centres(old) + extents(old) * nudge[:2], extents(old) * nudge[2:])
    return with_boxes(replace(drawing, pinned=pinned), boxes)


def held_still(drawing: Drawing, frame: int, first: int, last: int) -> Drawing:
    boxes = dict.fromkeys((first, last), drawing.box_on(frame))
    return with_boxes(replace(drawing, pinned=(frame,)), boxes)


def spanning(drawing: Drawing, first: int, last: int) -> Drawing:
    """Cut short, or lengthened by holding its box still."""
    frames = {first, last, *(n for n in drawing.frames if first < n < last)}
    return with_boxes(drawing, {n: drawing.box_on(n) for n in frames})


def with_boxes(drawing: Drawing, boxes: Mapping[int, Floats]) -> Drawing:
    frames = tuple(sorted(boxes))
    table = np.rint([boxes[n] for n in frames]).astype(int)
    table[:, 2:] = np.maximum(table[:, 2:], table[:, :2] + 1)
    pinned = tuple(n for n in drawing.pinned if frames[0] <= n <= frames[-1])
    return replace(drawing, frames=frames, boxes=tuple(map(tuple, table.tolist())), pinned=pinned)


def _nudge(old: Floats, box: Box) -> Floats:
    new = np.array(box, float)
    if (extents(new) <= 0).any():
        raise ValueError("a mask is empty")
    return np.concatenate([centres(new) - centres(old), extents(new)]) / np.tile(extents(old), 2)
