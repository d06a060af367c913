"""Everything about a video that tells a player how to show its samples."""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from av import VideoFormat, VideoFrame
from av.video.stream import VideoStream

FULL_RANGE, RGB_MATRIX, BT709_MATRIX = 2, 0, 1  # FFmpeg's numbers.
FALLBACK_RATE = Fraction(25)


@dataclass(frozen=True)
class Turn:
    """A display matrix, to the nearest right angle: transpose first, and then flip."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> Self:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)


@dataclass(frozen=True)
class Traits:
    """Taken from the first frame. Size and pixel aspect are those of the upright picture."""

    codec: str
    format: VideoFormat
    width: int
    height: int
    pixel_aspect: Fraction
    turn: Turn
    rate: Fraction
    time_base: Fraction
    interlaced: bool
    color_range: int
    colorspace: int
    color_primaries: int
    color_trc: int
    mastering_display: str | None
    light_level: str | None

    @classmethod
    def of(cls, stream: VideoStream, frame: VideoFrame, rate: Fraction) -> Self:
        turn = Turn.of(frame)
        aspect = Fraction(stream.sample_aspect_ratio or 1)
        light = frame.side_data.get("CONTENT_LIGHT_LEVEL")
        return cls(
            codec=stream.codec_context.codec.canonical_name,
            format=VideoFormat(frame.format.name),
            width=frame.height if turn.transposed else frame.width,
            height=frame.width if turn.transposed else frame.height,
            pixel_aspect=1 / aspect if turn.transposed else aspect,
            turn=turn,
            rate=rate,
            time_base=Fraction(stream.time_base or 1 / rate),
            interlaced=frame.interlaced_frame,
            color_range=FULL_RANGE if "yuvj" in frame.format.name else frame.color_range,
            colorspace=frame.colorspace,
            color_primaries=frame.color_primaries,
            color_trc=frame.color_trc,
            mastering_display=_mastering_display(frame),
            light_level="{},{}".format(*struct.unpack_from("2I", light)) if light else None,
        )

    @property
    def bits(self) -> int:
        return max(component.bits for component in self.format.components)

    @property
    def has_alpha(self) -> bool:
        return any(component.is_alpha for component in self.format.components)

    @property
    def is_rgb(self) -> bool:
        return self.format.is_rgb or self.format.has_palette


def stated_rate(stream: VideoStream, *, has_timestamps: bool) -> Fraction:
    """A bare stream has only the rate in its own headers; the container's guesses are wrong."""
    own = stream.codec_context.framerate
    rates = (stream.average_rate, stream.guessed_rate, own) if has_timestamps else (own,)
    return next((Fraction(rate) for rate in rates if rate), FALLBACK_RATE)


def _mastering_display(frame: VideoFrame) -> str | None:
    """In the notation that x264 and x265 share."""
    record = frame.side_data.get("MASTERING_DISPLAY_METADATA")
    if record is None:
        return None
    numerators, denominators = np.frombuffer(record, np.int32)[:20].reshape(10, 2).T
    units = [50_000] * 8 + [10_000] * 2
    values = np.round(numerators / np.maximum(denominators, 1) * units).astype(int)
    return "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
