"""Follows a drawn mask through its shot with OpenCV's CSRT tracker, for as long as that is sure.

CSRT (Lukežič et al., 2017) seldom admits that it has lost its target, so each place that it
gives is compared with how the target has lately looked.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from anonymizer.core.boxes import Floats, Pixels, areas, centres, extents, intersection, sizes
from anonymizer.plan.edits import Drawing
from anonymizer.plan.recording import Recording
from anonymizer.review.pictures import reduced
from anonymizer.review.reshaping import with_boxes

REACH_S = 20.0  # Each way.
PATIENCE_S = 0.4  # How long the target may look unlike itself. The mask stays on it meanwhile.
TARGET_PX, MOST_PICTURE_PX = 80, 1920  # Pictures are reduced until they meet both.
PATCH_PX, MEMORY_S = 24, 1.0
LEARNT_FROM, SURE_FROM = 0.5, 0.7  # Correlations with how the target has lately looked.
LEAST_INSIDE = 0.2  # The share of the mask that is in the picture.
CHUNK_FRAMES = 48  # Video decodes only forwards, so going back takes it in pieces.

Reason = Literal["lost", "left", "end", "reach", "pinned", "stopped", "no tracker"]


class Stop(Struct):
    frame: int
    reason: Reason


@dataclass(frozen=True)
class MaskFollower:
    """`carry_on` is told of each frame that is reached, and may stop the following."""

    rgb_at: Callable[[int], Pixels]
    recording: Recording
    carry_on: Callable[[int], bool]

    def follow(self, drawing: Drawing, frame: int, steps: list[int]) -> tuple[Drawing, list[Stop]]:
        """From its box on `frame`, forwards for a step of 1 and back for -1."""
        box, stops = drawing.box_on(frame), []
        boxes = {n: drawing.box_on(n) for n in drawing.frames} | {frame: box}
        for step in steps:
            limit = self._limit(drawing, frame, step)
            path, stop = self._path(box, frame, limit, step)
            if stop.reason == "stopped":
                replaced_up_to = stop.frame
            else:  # What lay beyond is replaced too, up to the next frame that was placed by hand.
                pins = [n - step for n in drawing.pinned if (n - frame) * step > 0]
                replaced_up_to = pins[::step][0] if pins else step * len(self.recording)
            low, high = sorted((frame, replaced_up_to))
            boxes = {n: old for n, old in boxes.items() if not low <= n <= high} | path
            stops.append(stop)
        pinned = tuple(sorted({*drawing.pinned, frame}))
        return with_boxes(replace(drawing, pinned=pinned), boxes), stops

    def _limit(self, drawing: Drawing, frame: int, step: int) -> Stop:
        times_ms = self.recording.times_ms.tolist()
        cuts = self.recording.cuts
        shot = bisect_right(cuts, frame)
        first, end = [0, *cuts, len(times_ms)][shot : shot + 2]
        reach = bisect_left(times_ms, times_ms[frame] + step * 1000 * REACH_S)
        limits = [Stop(end - 1 if step > 0 else first, "end"), Stop(reach, "reach")]
        limits += [Stop(n - step, "pinned") for n in drawing.pinned if (n - frame) * step > 0]
        return min(limits, key=lambda limit: abs(limit.frame - frame))

    def _path(
        self, box: Floats, frame: int, limit: Stop, step: int
    ) -> tuple[dict[int, Floats], Stop]:
        if not hasattr(cv2, "TrackerCSRT"):
            return dict.fromkeys((frame, limit.frame), box), Stop(limit.frame, "no tracker")
        size = self.recording.moment(frame).size
        times_s = self.recording.times_ms / 1000
        scale = min(TARGET_PX / float(np.sqrt(areas(box))), MOST_PICTURE_PX / max(size), 1)
        pictures = self._pictures(range(frame, limit.frame + step, step), round(scale * max(size)))
        target = _Target(next(pictures)[1], box * scale)
        path, last, sure = {frame: box}, frame, frame
        for number, picture in pictures:
            if not self.carry_on(number):
                return path, Stop(last, "stopped")
            if target.is_found_in(picture, abs(times_s[number] - times_s[last])):
                sure = number
            elif abs(times_s[number] - times_s[sure]) > PATIENCE_S:
                return path, Stop(last, "left" if target.inside < 1 else "lost")
            if target.inside < LEAST_INSIDE:
                return path, Stop(last, "left")
            path[number], last = target.box / scale, number
        return path, limit

    def _pictures(self, frames: range, longest_px: int) -> Iterator[tuple[int, Pixels]]:
        length = CHUNK_FRAMES if frames.step < 0 else 1
        for start in range(0, len(frames), length):
            chunk = frames[start : start + length]
            read = {n: reduced(self.rgb_at(n), max(longest_px, PATCH_PX)) for n in sorted(chunk)}
            yield from ((n, read[n]) for n in chunk)


class _Target:
    """Its `box` moves and grows with what the tracker sees, and keeps its proportions."""

    def __init__(self, picture: Pixels, box: Floats) -> None:
        self.box = box
        self._bounds = np.array([0, 0, *picture.shape[1::-1]], float)
        self._size = sizes(box)
        self._seen = np.rint(box.clip(0, self._bounds[[2, 3, 2, 3]]))
        if extents(self._seen).min() < 3:
            raise ValueError("too little of that mask is in the picture to follow")
        self._drawn, self._look = box, self._patch(picture, self._seen)
        self._tracker = cv2.TrackerCSRT.create()
        self._tracker.init(picture, [*map(int, self._seen[:2]), *map(int, extents(self._seen))])

    @property
    def inside(self) -> float:
        return float(intersection(self.box, self._bounds) / areas(self.box))

    def is_found_in(self, picture: Pixels, elapsed_s: float) -> bool:
        if picture.shape[1::-1] != tuple(self._bounds[2:]):
            return False
        is_tracked, (left, top, width, height) = self._tracker.update(picture)
        if not is_tracked:
            return False
        seen = np.array([left, top, left + width, top + height], float)
        growth = np.sqrt(areas(seen) / areas(self._seen))
        middles = np.tile(centres(self._seen), 2), np.tile(centres(seen), 2)
        self.box = (self._drawn - middles[0]) * growth + middles[1]
        patch = self._patch(picture, seen)
        likeness = cv2.matchTemplate(patch, self._look, cv2.TM_CCOEFF_NORMED).item()
        if likeness >= LEARNT_FROM:
            self._look += (patch - self._look) * min(elapsed_s / MEMORY_S, 1)
        return likeness >= SURE_FROM

    @staticmethod
    def _patch(picture: Pixels, box: Floats) -> Floats:
        size = np.maximum(extents(box), 1).astype(int).tolist()
        patch = cv2.getRectSubPix(picture, size, (centres(box) - 0.5).tolist())
        small = cv2.resize(patch, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA)
        return small.astype(np.float32)
