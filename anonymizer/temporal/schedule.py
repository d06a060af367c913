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
    """Notices what appears from nowhere. Thresholds are grey levels of a thumbnail.

    People who move leave thin traces that the flow cannot explain. So a speck counts only against
    the usual stir near it, but a whole patch always does, as in a time-lapse.
    """

    SPECK, STIR_MARGIN, NEARBY = 14, 4, np.ones((33, 33), np.uint8)
    PATCH, PATCH_SIZE = 20, (9, 9)
    MEMORY = 0.8  # Per frame.

    def __init__(self) -> None:
        self._stir: Pixels | None = None
        self._usual_patch = 0.0

    def is_surprised_by(self, motion: Motion | None) -> bool:
        if motion is None or not motion.same_scene:
            self._stir = None
            return True
        novelty = motion.novelty()
        specks, patch = cv2.blur(novelty, (3, 3)), float(cv2.blur(novelty, self.PATCH_SIZE).max())
        stir = np.zeros_like(novelty) if self._stir is None else self._stir
        speck = cv2.addWeighted(specks, 1, stir, -self.STIR_MARGIN, 0).max()
        nearby = cv2.dilate(specks, self.NEARBY)
        self._stir = np.asarray(cv2.addWeighted(stir, self.MEMORY, nearby, 1 - self.MEMORY, 0))
        self._usual_patch += (1 - self.MEMORY) * (patch - self._usual_patch)
        return bool(speck > self.SPECK or max(patch, self._usual_patch) > self.PATCH)


def schedule(frames: Iterable[AnyFrame], rest_s: float) -> Iterator[Turn[AnyFrame]]:
    """Every frame in order, at most one frame late.

    A frame goes unexamined only if it lies between two examined ones of its shot, within `rest_s`
    of the first, and shows nothing that the frame before it did not. A coarsely coded frame may
    wait twice as long for a better one, on which faint faces are found more often.
    """
    lookout = Lookout()
    last: Thumbnail | None = None
    resting: Turn[AnyFrame] | None = None
    examined_s, travel, rested = -math.inf, 0.0, 0
    for frame in frames:
        thumbnail = Thumbnail.of(frame.grey(), frame.size)
        motion, last = Motion(last, thumbnail) if last else None, thumbnail
        if resting:
            # What has entered since the last look is gone after a cut.
            yield replace(resting, examine=False) if motion and motion.same_scene else resting
        turn, resting = Turn(frame, thumbnail, motion, examine=True), None
        travel, rested = travel + (motion.extent if motion else 0), rested + 1
        due_s = examined_s + rest_s * (2 if frame.coarsely_coded else 1)
        is_due = frame.time_s >= due_s or travel > MOST_TRAVEL or rested > MOST_RESTING_FRAMES
        if lookout.is_surprised_by(motion) or is_due:
            examined_s, travel, rested = frame.time_s, 0, 0
            yield turn
        else:
            resting = turn
    if resting:
        yield resting
