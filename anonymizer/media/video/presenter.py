"""Brings decoded frames to what a player shows: cropped, upright, and with nothing attached."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import numpy as np

from anonymizer.media.video import pixels
from anonymizer.media.video.frame import Form, VideoFrame
from anonymizer.media.video.marks import side_data
from anonymizer.media.video.streams import Margins


@dataclass(frozen=True)
class Turn:
    """A display matrix, to the nearest right angle: transpose first, and then flip."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = side_data(frame).get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)


class Presenter:
    """Frames that need nothing done pass without a copy. `usual_turn` is for unmarked frames."""

    def __init__(self, crop: Margins, usual_turn: Turn, *, wraps: bool) -> None:
        self._crop, self._usual_turn, self._wraps = crop, usual_turn, wraps
        self._turn = usual_turn
        self._ready_for: object = None
        self._filters: pixels.Filters
        self._form: Form | None = None

    def show(self, frame: av.VideoFrame, pixel_aspect: Fraction) -> VideoFrame:
        # A turn that is stated inside the stream holds until the next key frame.
        if frame.key_frame or frame.rotation or self._ready_for is None:
            stated = Turn.of(frame)
            self._turn = self._usual_turn if stated == Turn() else stated
        if (kind := (pixels.kind_of(frame), self._turn, pixel_aspect)) != self._ready_for:
            self._filters = pixels.Filters(frame, self._steps(frame))
            self._ready_for, self._form = kind, None
        shown = self._filters.apply(frame)
        if self._form is None:
            upright_aspect = 1 / pixel_aspect if self._turn.transposed else pixel_aspect
            self._form = Form.of(shown, upright_aspect, wraps=self._wraps)
        return VideoFrame(shown, self._form)

    def _steps(self, frame: av.VideoFrame) -> list[pixels.Step]:
        turn, (left, right, top, bottom) = self._turn, self._crop
        across, down = pixels.chroma_steps(frame.format)
        planar = pixels.nearest_planar(frame.format, full_chroma=turn.transposed and across != down)
        steps = [("sidedata", "mode=delete")]
        if planar != frame.format.name:
            scale = "flags=bicubic+accurate_rnd"
            if pixels.range_of(frame) == pixels.FULL_RANGE:
                scale += ":out_range=pc"
            steps += [("scale", scale), ("format", planar)]
        width, height = frame.width - left - right, frame.height - top - bottom
        is_cropped = any(self._crop) and width > 0 and height > 0
        if is_cropped:
            steps.append(("crop", f"{width}:{height}:{left}:{top}:exact=1"))
        if turn.transposed:
            steps.append(("transpose", "cclock_flip"))
        if turn.flip_x:
            steps.append(("hflip", ""))
        if turn.flip_y:
            steps.append(("vflip", ""))
        # These two filters only move pointers, which leaves planes that arrays cannot describe.
        if is_cropped or turn.flip_y:
            steps.append(("copy", ""))
        return steps
