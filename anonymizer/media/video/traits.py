"""Everything about a video that tells a player how to show its samples."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from av import VideoFormat
from av.video.stream import VideoStream

from anonymizer.media.clock import exact
from anonymizer.media.video.frame import VideoFrame
from anonymizer.media.video.marks import Marks

FALLBACK_RATE = Fraction(25)


@dataclass(frozen=True)
class Traits:
    """Taken from the first frame as it is shown: upright, cropped and planar."""

    codec: str
    profile: str | None
    format: VideoFormat
    width: int
    height: int
    pixel_aspect: Fraction
    rate: Fraction
    time_base: Fraction
    start_s: float
    interlaced: bool
    field_order: int
    color_range: int
    colorspace: int
    color_primaries: int
    color_trc: int
    marks: Marks

    @classmethod
    def of(cls, stream: VideoStream, first: VideoFrame, rate: Fraction, marks: Marks) -> Self:
        decoder, frame = stream.codec_context, first.native
        return cls(
            codec=decoder.codec.canonical_name,
            profile=decoder.profile,
            format=VideoFormat(frame.format.name),
            width=frame.width,
            height=frame.height,
            pixel_aspect=first.form.pixel_aspect,
            rate=rate,
            time_base=exact(frame.time_base or 1 / rate),
            start_s=first.time_s,
            interlaced=frame.interlaced_frame,
            field_order=decoder.field_order,
            color_range=first.form.color_range,
            colorspace=frame.colorspace,
            color_primaries=frame.color_primaries,
            color_trc=frame.color_trc,
            marks=marks,
        )


def stated_rate(stream: VideoStream, *, has_timestamps: bool) -> Fraction:
    """A bare stream has only the rate in its own headers; the container's guesses are wrong."""
    own = stream.codec_context.framerate
    rates = (stream.average_rate, stream.guessed_rate, own) if has_timestamps else (own,)
    return next((exact(rate) for rate in rates if rate), FALLBACK_RATE)
