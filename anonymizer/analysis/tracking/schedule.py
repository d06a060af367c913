"""Chooses where and when the detectors must look. Masks follow the motion across the rest."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic

import cv2
import numpy as np

from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from anonymizer.core.boxes import EVERYWHERE, Floats, Pixels, areas, from_xywh
from anonymizer.core.frame import AnyFrame

MOST_TRAVEL = 0.08  # Share of the picture that may pass by between two examined frames.
MOST_RESTING_FRAMES = 30
MOST_FOCUS = 0.5  # Share of the picture beyond which all of it may as well be examined.


@dataclass
class Turn(Generic[AnyFrame]):
    """A frame, the motion into it, and the box to examine: `EVERYWHERE`, a part, or none."""

    frame: AnyFrame
    thumbnail: Thumbnail
    motion: Motion | None
    focus: Floats | None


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

    def surprise(self, motion: Motion | None) -> Floats | None:
        """If anything is surprising, a box around all that is new, in pixels of the picture."""
        if motion is None or not motion.same_scene:
            self._stir = None
            return EVERYWHERE
        novelty = motion.novelty()
        specks, patches = cv2.blur(novelty, (3, 3)), cv2.blur(novelty, self.PATCH_SIZE)
        patch = float(patches.max())
        stir = np.zeros_like(novelty) if self._stir is None else self._stir
        speck = cv2.addWeighted(specks, 1, stir, -self.STIR_MARGIN, 0).max()
        nearby = cv2.dilate(specks, self.NEARBY)
        self._stir = np.asarray(cv2.addWeighted(stir, self.MEMORY, nearby, 1 - self.MEMORY, 0))
        self._usual_patch += (1 - self.MEMORY) * (patch - self._usual_patch)
        if speck <= self.SPECK and max(patch, self._usual_patch) <= self.PATCH:
            return None
        is_new = (specks > self.SPECK) | (patches > self.PATCH)
        if not is_new.any():
            return EVERYWHERE
        return from_xywh(cv2.boundingRect(is_new.view(np.uint8)))[0] * np.tile(motion.scale, 2)


def schedule(frames: Iterable[AnyFrame], rest_s: float) -> Iterator[Turn[AnyFrame]]:
    """Every frame in order, at most one frame late.

    A frame is examined whole unless it lies between two such frames of its shot, within `rest_s`
    of the first. Then only what it shows that the frame before it did not is examined. A coarsely
    coded frame may wait twice as long for a better one, on which faint faces are found more often.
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
            yield resting if motion and motion.same_scene else replace(resting, focus=EVERYWHERE)
        travel, rested = travel + (motion.extent if motion else 0), rested + 1
        due_s = examined_s + rest_s * (2 if frame.coarsely_coded else 1)
        is_due = frame.time_s >= due_s or travel > MOST_TRAVEL or rested > MOST_RESTING_FRAMES
        focus = lookout.surprise(motion)
        if is_due or (focus is not None and areas(focus) > MOST_FOCUS * math.prod(frame.size)):
            examined_s, travel, rested, resting = frame.time_s, 0, 0, None
            yield Turn(frame, thumbnail, motion, EVERYWHERE)
        else:
            resting = Turn(frame, thumbnail, motion, focus)
    if resting:
        yield replace(resting, focus=EVERYWHERE)
