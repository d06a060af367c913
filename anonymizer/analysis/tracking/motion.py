"""How the picture moves from one frame to the next, and whether it is the same scene at all."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels
from anonymizer.core.picture import halve

THUMBNAIL_PIXELS = 256 * 144
THUMBNAIL_SIDES = 48, 1024  # The flow solver reads out of bounds on a thinner picture.
DETAIL_PX = 4  # The most pixels of the picture, each way, that one of `Thumbnail.detail` spans.
SAME_SCENE_LIKENESS = 0.55


@dataclass(frozen=True)
class Thumbnail:
    """Small grey copies at a set contrast, so that a change of exposure is no change.

    `grey` is for the flow. `detail` is larger if it must be, so that a small face still shows.
    """

    grey: Pixels
    detail: Pixels
    picture_size: tuple[int, int]

    @classmethod
    def of(cls, grey: Pixels, picture_size: tuple[int, int]) -> Self:
        least, most = THUMBNAIL_SIDES
        reduction = max((math.prod(picture_size) / THUMBNAIL_PIXELS) ** 0.5, 1)
        size = [min(max(round(side / reduction), least), most) for side in picture_size]
        detail_size = np.maximum(size, np.floor_divide(picture_size, DETAIL_PX)).tolist()
        detail = _levelled(_reduced(grey, detail_size))
        return cls(_reduced(detail, size), detail, picture_size)

    @cached_property
    def structure(self) -> Floats:
        """A quarter of the size each way, and less the local brightness."""
        rows, columns = (side // 4 for side in self.grey.shape)
        whole_cells = self.grey[: 4 * rows, : 4 * columns]
        small = cv2.resize(whole_cells, (columns, rows), None, 0, 0, cv2.INTER_AREA)
        return np.asarray(small - cv2.boxFilter(small, cv2.CV_32F, (7, 7)))


class Motion:
    """Dense optical flow between two frames. None is assumed where the scenes do not match."""

    def __init__(self, earlier: Thumbnail, later: Thumbnail) -> None:
        self.scale = np.divide(later.picture_size, later.grey.shape[::-1])  # Per thumbnail px.
        # Where each pixel of the later thumbnail came from, relative to where it is.
        self.flow: Floats = np.zeros((1, 1, 2), np.float32)
        self._size = later.grey.shape[::-1]
        self.same_scene = False
        if earlier.picture_size != later.picture_size:
            return
        flow = _flow(later.grey, earlier.grey, None)
        if _likeness(earlier.structure, later.structure, flow) < SAME_SCENE_LIKENESS:
            # A whip pan outruns the flow's search, but not a search of every shift.
            shift, _ = cv2.phaseCorrelate(np.float32(later.grey), np.float32(earlier.grey))
            flow = _flow(later.grey, earlier.grey, np.full_like(flow, shift))
            if _likeness(earlier.structure, later.structure, flow) < SAME_SCENE_LIKENESS:
                return
        self.flow, self.same_scene = flow, True

    @property
    def extent(self) -> float:
        """How far the picture moved on the whole, as a share of its width or height."""
        across, down = np.abs(cv2.mean(self.flow[::8, ::8])[:2]) / self._size
        return float(max(across, down))

    def backward(self, points: Floats) -> Floats:
        """How far each point of the later frame must move to reach the earlier one, `(n, 2)`."""
        x, y = (points / self.scale).astype(int).T
        cells = np.ravel_multi_index((y, x), self.flow.shape[:2], mode="clip")
        return self.flow.reshape(-1, 2)[cells] * self.scale

    def forward(self, points: Floats) -> Floats:
        """How far each point of the earlier frame moves to reach the later one."""
        return -self.backward(points - self.backward(points))


def _reduced(grey: Pixels, size: list[int]) -> Pixels:
    width, height = size
    while grey.shape[1] >= 2 * width and grey.shape[0] >= 2 * height:
        grey = halve(grey)
    return grey if grey.shape == (height, width) else np.asarray(cv2.resize(grey, size))


def _levelled(grey: Pixels) -> Pixels:
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
    gain = 50 / max(spread, 8)
    return np.asarray(cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean))


def _flow(source: Pixels, target: Pixels, guess: Floats | None) -> Floats:
    # Never reuse a solver: it keeps a guess for good, and reads past its end on a larger picture.
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(1)
    solver.setPatchStride(6)  # Half the time of the preset's 4.
    return np.asarray(solver.calc(source, target, guess))  # type: ignore[arg-type]


def _likeness(earlier: Floats, later: Floats, flow: Floats) -> float:
    """The correlation of the frames' structure, where they overlap once the flow is undone."""
    rows, columns = later.shape
    # Smoothed, because free-form flow can bend one scene into a fair likeness of another.
    origins = cv2.blur(flow[2::4, 2::4][:rows, :columns], (15, 15)) / 4
    origins[..., 0] += np.arange(columns)
    origins[..., 1] += np.arange(rows)[:, None]
    before = cv2.remap(earlier, origins, None, cv2.INTER_LINEAR, borderValue=np.nan)
    overlap = np.isfinite(before)
    if overlap.mean() < 0.3:
        return 0
    before, after = before[overlap], later[overlap]
    noise = len(before)  # Makes two featureless frames alike.
    return float(
        (before @ after + noise) / np.sqrt((before @ before + noise) * (after @ after + noise))
    )
