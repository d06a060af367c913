"""A frame of video as a player shows it, opened up as arrays."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from anonymizer.core.boxes import Pixels
from anonymizer.core.canvas import BT601, BT709, BT2020, Canvas, Coding, Samples
from anonymizer.core.frame import pictures_of
from anonymizer.core.picture import Picture
from anonymizer.media.video import pixels

MATRICES = {1: BT709, 5: BT601, 6: BT601, 9: BT2020, 10: BT2020}


@dataclass(frozen=True)
class Form:
    """What a run of frames has in common. `size` is as displayed."""

    size: tuple[int, int]
    pixel_aspect: Fraction
    color_range: int
    coding: Coding
    has_alpha: bool
    is_plain_420: bool
    wraps: bool

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: Fraction, *, wraps: bool) -> Self:
        bits = pixels.bits(frame.format)
        color_range = pixels.range_of(frame)
        full = color_range == pixels.FULL_RANGE
        coding = Coding.yuv(bits, full_range=full, matrix=MATRICES.get(frame.colorspace, BT601))
        if frame.format.is_rgb:
            coding = Coding.rgb(2**bits - 1, order=(1, 2, 0))
        is_even = frame.width % 2 == frame.height % 2 == 0
        is_plain = frame.format.name == "yuv420p" and pixel_aspect == 1 and is_even and not full
        size = pixels.displayed_size(frame.width, frame.height, pixel_aspect)
        has_alpha = pixels.has_alpha(frame.format)
        return cls(size, pixel_aspect, color_range, coding, has_alpha, is_plain, wraps)


class VideoFrame:
    still = False

    def __init__(self, native: av.VideoFrame, form: Form) -> None:
        self.native, self.form = native, form
        self.time_s, self.size, self.wraps = native.time or 0.0, form.size, form.wraps
        self.pts, self.duration = native.pts, native.duration  # A writer may restamp `native`.
        self.coarsely_coded = native.pict_type == PictureType.B
        native.pict_type = PictureType.NONE  # Or the encoder copies the source's key frames.

    def rgb(self) -> Pixels:
        width, height = self.size
        return np.asarray(
            self.native.to_ndarray(format="rgb24", width=width, height=height, threads=1), np.uint8
        )

    def grey(self) -> Pixels:
        """Luma, or the green of RGB, blended with any alpha, since either may show a face."""
        planes = self._planes()
        luma = self._eight_bit(planes[0])
        if self.form.has_alpha:
            return np.asarray(cv2.addWeighted(luma, 0.6, self._eight_bit(planes[3]), 0.4, 0))
        return luma

    def pictures(self) -> list[Picture]:
        if self.form.is_plain_420:
            # OpenCV is four times as fast, and detectors do not mind that it assumes BT.601.
            yuv = self.native.to_ndarray()
            rgb = np.asarray(cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_I420), np.uint8)
        else:
            rgb = self.rgb()
        if self.form.has_alpha and (alpha := self._eight_bit(self._planes()[3])).min() < 255:
            return pictures_of(self, rgb, np.asarray(cv2.resize(alpha, self.size), np.uint8))
        return pictures_of(self, rgb, None)

    def canvas(self) -> Canvas:
        self.native.make_writable()  # The decoder predicts later frames from these very samples.
        planes = self._planes()
        return Canvas(planes[:3], self.form.coding, *self.size, *planes[3:])

    def flatten(self) -> None:
        """Lays the picture on black, so that what transparency hid does not show without it."""
        canvas = self.canvas()
        assert canvas.alpha is not None
        opacity = canvas.alpha[..., 0] / np.float32(canvas.coding.peak)
        for plane, black in zip(canvas.planes, canvas.coding.from_rgb(np.zeros(3)), strict=True):
            share = cv2.resize(opacity, plane.shape[1::-1], interpolation=cv2.INTER_AREA)
            plane[..., 0] = np.rint(plane[..., 0] * share + np.float32(black) * (1 - share))

    def _planes(self) -> list[Samples]:
        sample = np.dtype("u1" if self.form.coding.peak < 256 else "<u2")
        return [
            np.frombuffer(plane, sample).reshape(plane.height, -1, 1)[:, : plane.width]
            for plane in self.native.planes
        ]

    def _eight_bit(self, plane: Samples) -> Pixels:
        samples, peak = plane[..., 0], self.form.coding.peak
        narrow = samples if peak < 256 else cv2.convertScaleAbs(samples, alpha=255 / peak)
        return np.asarray(narrow, np.uint8)
