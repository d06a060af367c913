"""Chooses the frames that the detectors must examine. Masks follow the motion across the rest."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic

import cv2
import numpy as np

from anonymizer.boxes import Pixels
from anonymizer.frame import AnyFrame
from anonymizer.temporal.motion import Motion, Thumbnail

MOST_TRAVEL = 0.08  # Share of the picture that may pass by between two examined frames.
MOST_RESTING_FRAMES = 30


@dataclass
class Turn(Generic[AnyFrame]):
    """A frame, the motion into it, and whether to examine it."""

    frame: AnyFrame
    thumbnail: Thumbnail
    motion: Motion | None
    examine: bool


class Lookout:
    """Notices what appears from nowhere, against the usual stir in that part of the scene."""

    SURPRISE = 14  # Grey levels of a thumbnail, whose spread is 50.
    MARGIN, MEMORY, NEARBY = 4, 0.8, np.ones((33, 33), np.uint8)

    def __init__(self) -> None:
        self._stir: Pixels | None = None

    def is_surprised_by(self, motion: Motion | None) -> bool:
        if motion is None or not motion.same_scene:
            self._stir = None
            return True
        novelty = cv2.blur(motion.novelty(), (3, 3))
        stir = np.zeros_like(novelty) if self._stir is None else self._stir
        nearby = cv2.dilate(novelty, self.NEARBY)
        self._stir = np.asarray(cv2.addWeighted(stir, self.MEMORY, nearby, 1 - self.MEMORY, 0))
        return bool(cv2.addWeighted(novelty, 1, stir, -self.MARGIN, 0).max() > self.SURPRISE)


def schedule(frames: Iterable[AnyFrame], rest_s: float) -> Iterator[Turn[AnyFrame]]:
    """Every frame in order, at most one frame late.

    A frame goes unexamined only if it lies between two examined ones of its shot, within `rest_s`
    of the first, and shows nothing that the frame before it did not.
    """
    lookout = Lookout()
    last: Thumbnail | None = None
    resting: Turn[AnyFrame] | None = None
    due_s, travel, rested = -math.inf, 0.0, 0
    for frame in frames:
        thumbnail = Thumbnail.of(frame.grey(), frame.size)
        motion, last = Motion(last, thumbnail) if last else None, thumbnail
        if resting:
            # What has entered since the last look is gone after a cut.
            yield replace(resting, examine=False) if motion and motion.same_scene else resting
        turn, resting = Turn(frame, thumbnail, motion, examine=True), None
        travel, rested = travel + (motion.extent if motion else 0), rested + 1
        is_due = frame.time_s >= due_s or travel > MOST_TRAVEL or rested > MOST_RESTING_FRAMES
        if lookout.is_surprised_by(motion) or is_due:
            due_s, travel, rested = frame.time_s + rest_s, 0, 0
            yield turn
        else:
            resting = turn
    if resting:
        yield resting
