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
WHOLE_FRAME, NOWHERE = EVERYWHERE[None], np.zeros((0, 4), np.float32)


@dataclass(frozen=True)
class Visit(Generic[AnyFrame]):
    """A frame, the motion into it, and where to examine it."""

    frame: AnyFrame
    thumbnail: Thumbnail
    motion: Motion | None
    foci: Floats  # Boxes, `(n, 4)`: `WHOLE_FRAME`, some parts of it, or none.
    shown_s: float  # Until the next frame. The last is taken to show as long as the one before it.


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


def schedule(frames: Iterable[AnyFrame], rest_s: float) -> Iterator[Visit[AnyFrame]]:
    """Every frame in order, one frame late.

    A frame is examined whole unless it lies between two such frames of its shot, within `rest_s`
    of the first. Then only what it shows that the frame before it did not is examined. A coarsely
    coded frame may wait twice as long for a better one, on which faint faces are found more often.
    """
    lookout = Lookout()
    last: Visit[AnyFrame] | None = None
    examined_s, travel, rested = -math.inf, 0.0, 0
    for frame in frames:
        thumbnail = Thumbnail.of(frame.grey(), frame.size)
        motion, shown_s = None, 0.0
        if last:
            motion, shown_s = Motion(last.thumbnail, thumbnail), frame.time_s - last.frame.time_s
            # What has entered since the last look is gone after a cut.
            may_rest = motion.same_scene and shown_s < rest_s
            yield replace(last, foci=last.foci if may_rest else WHOLE_FRAME, shown_s=shown_s)
        travel, rested = travel + (motion.extent if motion else 0), rested + 1
        due_s = examined_s + rest_s * (2 if frame.coarsely_coded else 1)
        is_due = frame.time_s >= due_s or travel > MOST_TRAVEL or rested > MOST_RESTING_FRAMES
        focus = lookout.surprise(motion)
        foci = NOWHERE if focus is None else focus[None]
        if is_due or areas(foci).sum() > MOST_FOCUS * math.prod(frame.size):
            examined_s, travel, rested, foci = frame.time_s, 0, 0, WHOLE_FRAME
        last = Visit(frame, thumbnail, motion, foci, shown_s)
    if last:
        yield replace(last, foci=WHOLE_FRAME)
