"""Chooses where and when the detectors must look. Masks follow the motion across the rest."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from anonymizer.analysis.tracking.lookout import surprises
from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from anonymizer.analysis.tracking.patchwork import surroundings
from anonymizer.core.boxes import EVERYWHERE, Floats, areas
from anonymizer.core.frame import Frame

MOST_TRAVEL = 0.08  # Share of the picture that may pass by between two examined frames.
MOST_RESTING_FRAMES = 30
MOST_FOCUS = 0.7  # Share of the picture beyond which all of it may as well be examined.
# At each multiple of this, the pace and the detectors' memories start again. From there on, a
# stream gives the same sightings wherever its analysis began.
AFRESH_S = 5
WHOLE_FRAME, NOWHERE = EVERYWHERE[None], np.zeros((0, 4), np.float32)


@dataclass(frozen=True)
class Visit[F: Frame]:
    """A frame, the motion into it, and where to examine it."""

    frame: F
    thumbnail: Thumbnail
    motion: Motion | None
    foci: Floats  # Boxes, `(n, 4)`: `WHOLE_FRAME`, some parts of it, or none.
    shown_s: float  # Until the next frame. The last is taken to show as long as the one before it.
    is_afresh: bool = False

    @property
    def is_whole(self) -> bool:
        """Only a look at the whole frame can tell that a face is not there."""
        return bool(np.isinf(self.foci).any())


def schedule[F: Frame](frames: Iterable[F], rest_s: float) -> Iterator[Visit[F]]:
    """Every frame in order, late by at most twice `rest_s` and a frame.

    A frame is examined whole unless it rests between two such frames of its shot. Then only what
    appears on it and is gone by the later one is examined.
    """
    run: list[Visit[F]] = []  # The last frame examined whole, and those since.
    for visit in _paced(_linked(frames), rest_s):
        run.append(visit)
        if visit.is_whole:
            yield from _looked_over(run)
            yield visit
            run = [visit]


def _linked[F: Frame](frames: Iterable[F]) -> Iterator[Visit[F]]:
    """Each frame with its motion and duration. Only fresh starts and ends of shots have foci."""
    last: Visit[F] | None = None
    for frame in frames:
        thumbnail = Thumbnail.of(frame.grey(), frame.size)
        if last is None:
            last = Visit(frame, thumbnail, None, WHOLE_FRAME, 0)
            continue
        motion, shown_s = Motion(last.thumbnail, thumbnail), frame.time_s - last.frame.time_s
        yield replace(last, foci=last.foci if motion.same_scene else WHOLE_FRAME, shown_s=shown_s)
        is_afresh = frame.time_s // AFRESH_S != last.frame.time_s // AFRESH_S
        foci = NOWHERE if motion.same_scene and not is_afresh else WHOLE_FRAME
        last = Visit(frame, thumbnail, motion, foci, shown_s, is_afresh)
    if last:
        yield replace(last, foci=WHOLE_FRAME)


def _paced[F: Frame](visits: Iterable[Visit[F]], rest_s: float) -> Iterator[Visit[F]]:
    """Examine a whole frame when one is due, and any that is held for as long as a rest."""
    examined_s, travel, rested = -math.inf, 0.0, 0
    for visit in visits:
        frame = visit.frame
        travel, rested = travel + (visit.motion.extent if visit.motion else 0), rested + 1
        # Faint faces are found more often on a well coded frame, which is worth a wait.
        due_s = examined_s + rest_s * (2 if frame.coarsely_coded else 1)
        is_due = frame.time_s >= due_s or travel > MOST_TRAVEL or rested > MOST_RESTING_FRAMES
        if is_due or visit.is_whole or visit.shown_s >= rest_s:
            examined_s, travel, rested = frame.time_s, 0, 0
            yield replace(visit, foci=WHOLE_FRAME)
        else:
            yield visit


def _looked_over[F: Frame](run: list[Visit[F]]) -> Iterator[Visit[F]]:
    """The frames between the two ends of a run, each with its surprises as foci."""
    resting = run[1:-1]
    if not resting:
        return
    motions = [visit.motion for visit in run[1:] if visit.motion]
    found = surprises([visit.thumbnail for visit in run], motions)
    for visit, foci in zip(resting, found, strict=True):
        size = visit.frame.size
        share = areas(surroundings(foci, size)).sum() / math.prod(size)
        yield replace(visit, foci=WHOLE_FRAME if share > MOST_FOCUS else foci)
