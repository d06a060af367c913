"""How the picture moves from one frame to the next, and whether it is the same scene at all."""

import math
import threading
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels
from anonymizer.core.picture import halve

THUMBNAIL_PIXELS = 256 * 144
SAME_SCENE_LIKENESS = 0.55
NEIGHBOURS = np.ones((3, 3), np.uint8)
_per_thread = threading.local()


@dataclass(frozen=True)
class Thumbnail:
    """A small grey copy at a set contrast, so that a change of exposure is no change."""

    grey: Pixels
    picture_size: tuple[int, int]

    @classmethod
    def of(cls, grey: Pixels, picture_size: tuple[int, int]) -> Self:
        reduction = max((math.prod(picture_size) / THUMBNAIL_PIXELS) ** 0.5, 1)
        size = [max(round(side / reduction), 48) for side in picture_size]
        for _ in range(int(math.log2(reduction))):
            grey = halve(grey)
        grey = np.asarray(cv2.resize(grey, size), np.uint8)
        mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        gain = 50 / max(spread, 8)
        levelled = cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean)
        return cls(np.asarray(levelled), picture_size)


class Motion:
    """Dense optical flow between two frames. None is assumed where the scenes do not match."""

    def __init__(self, earlier: Thumbnail, later: Thumbnail) -> None:
        self.scale = np.divide(later.picture_size, later.grey.shape[::-1])  # Per thumbnail px.
        self._back = np.zeros((1, 1, 2), np.float32)  # Where each later pixel came from.
        self._greys = earlier.grey, later.grey
        self.same_scene = False
        if earlier.picture_size != later.picture_size:
            return
        flow = _flow(later.grey, earlier.grey, None)
        if _likeness(earlier.grey, later.grey, flow) < SAME_SCENE_LIKENESS:
            # A whip pan outruns the flow's search, but not a search of every shift.
            shift, _ = cv2.phaseCorrelate(np.float32(later.grey), np.float32(earlier.grey))  # type: ignore[call-overload]
            flow = _flow(later.grey, earlier.grey, np.full_like(flow, shift))
            if _likeness(earlier.grey, later.grey, flow) < SAME_SCENE_LIKENESS:
                return
        self._back, self.same_scene = flow, True

    @property
    def extent(self) -> float:
        """How far the picture moved on the whole, as a share of its width or height."""
        across, down = np.abs(cv2.mean(self._back[::8, ::8])[:2]) / self._greys[1].shape[::-1]
        return float(max(across, down))

    def novelty(self) -> Pixels:
        """How far each spot of the later thumbnail is from every grey near where it came from."""
        earlier, later = self._greys
        flags = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
        # Whatever entered over the edge stays for the next look, so it is its own origin.
        carried = cv2.remap(earlier, self._back, None, flags, later.copy(), cv2.BORDER_TRANSPARENT)
        brighter = cv2.subtract(later, cv2.dilate(carried, NEIGHBOURS))
        darker = cv2.subtract(cv2.erode(carried, NEIGHBOURS), later)
        return np.asarray(cv2.max(brighter, darker), np.uint8)

    def backward(self, points: Floats) -> Floats:
        """How far each point of the later frame must move to reach the earlier one, `(n, 2)`."""
        x, y = (points / self.scale).astype(int).T
        cells = np.ravel_multi_index((y, x), self._back.shape[:2], mode="clip")
        return self._back.reshape(-1, 2)[cells] * self.scale

    def forward(self, points: Floats) -> Floats:
        """How far each point of the earlier frame moves to reach the later one."""
        return -self.backward(points - self.backward(points))


def _flow(source: Pixels, target: Pixels, guess: Floats | None) -> Floats:
    if not hasattr(_per_thread, "solver"):
        _per_thread.solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _per_thread.solver.setFinestScale(1)
    return np.asarray(_per_thread.solver.calc(source, target, guess))


def _likeness(earlier: Pixels, later: Pixels, flow: Floats) -> float:
    """The correlation of the frames' structure, where they overlap once the flow is undone."""
    rows, columns = (side // 4 for side in later.shape)

    def structure(grey: Pixels) -> Floats:
        small = cv2.resize(
            grey[: 4 * rows, : 4 * columns], (columns, rows), None, 0, 0, cv2.INTER_AREA
        )
        return np.asarray(small - cv2.boxFilter(small, cv2.CV_32F, (7, 7)))

    # Smoothed, because free-form flow can bend one scene into a fair likeness of another.
    origins = cv2.blur(flow[2::4, 2::4][:rows, :columns], (15, 15)) / 4
    origins[..., 0] += np.arange(columns)
    origins[..., 1] += np.arange(rows)[:, None]
    before = cv2.remap(structure(earlier), origins, None, cv2.INTER_LINEAR, borderValue=np.nan)
    overlap = np.isfinite(before)
    if overlap.mean() < 0.3:
        return 0
    before, after = before[overlap], structure(later)[overlap]
    noise = len(before)  # Makes two featureless frames alike.
    return float(
        (before @ after + noise) / np.sqrt((before @ before + noise) * (after @ after + noise))
    )
