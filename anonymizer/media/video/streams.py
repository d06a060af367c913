"""Finds the picture among an input's streams, and readies its decoder."""

import re
from threading import Lock
from typing import NamedTuple

import av
from av.stream import Disposition, Stream
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from anonymizer.core.threads import usable_cores
from anonymizer.errors import InputError
from anonymizer.media.formats import MOST_VIDEO_PIXELS
from anonymizer.media.video.demuxer import Demuxer

COVER_ART = Disposition.attached_pic | Disposition.timed_thumbnails
MOST_STILLS = 8  # A motion photo stores a few large stills as a track beside its clip.
MOST_DECODER_THREADS = 4  # Each holds frames of its own, and decoding is seldom the slow stage.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore transparency.
CROP_LINE = re.compile(r"(?im)^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$")

_log_level_lock = Lock()


class Margins(NamedTuple):
    """Stored pixels that a player does not show."""

    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0


def main_picture(demuxer: Demuxer) -> VideoStream:
    """The largest moving picture, or failing that the largest still."""
    streams = [
        stream
        for stream in demuxer.container.streams.video
        if stream.codec_context is not None and not stream.disposition & COVER_ART
    ]
    if not streams:
        raise InputError(f"{demuxer.name}: it has no video stream that can be decoded")
    if len(streams) > 1:
        counts = [stream.frames or len(demuxer.peek(stream)) for stream in streams]
        few = max(min(max(counts) // 4, MOST_STILLS), 1)
        streams = [s for s, count in zip(streams, counts, strict=True) if count > few] or streams
    stream = max(streams, key=lambda s: s.codec_context.width * s.codec_context.height)
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MOST_VIDEO_PIXELS:
        raise InputError(
            f"{demuxer.name}: {width}x{height} is past the limit of "
            f"{MOST_VIDEO_PIXELS:,} pixels a frame"
        )
    return stream


def decoder_for(stream: VideoStream, *, salvage: bool) -> VideoCodecContext:
    decoder = own = stream.codec_context
    own.options = {"max_pixels": str(MOST_VIDEO_PIXELS)}
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and own.name in ALPHA_DECODERS:
        decoder = av.CodecContext.create(ALPHA_DECODERS[own.name], "r")  # type: ignore[assignment]
        decoder.options = dict(own.options)
        for name in ("color_range", "colorspace", "color_primaries", "color_trc"):
            setattr(decoder, name, getattr(own, name))
    # Frame threads add delay, and swallow the frames next to a damaged one.
    decoder.thread_type = "SLICE" if salvage else "AUTO"
    decoder.thread_count = min(usable_cores(), MOST_DECODER_THREADS)
    return decoder


def container_crop(demuxer: Demuxer, stream: VideoStream) -> Margins:
    """A clean aperture or PixelCrop. PyAV shows it only in FFmpeg's description of the file."""
    if demuxer.kind not in ("mov", "matroska"):
        return Margins()
    # The description is logged, and the log's level is one for the whole process.
    with _log_level_lock, av.logging.Capture(local=False):
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            description = demuxer.container.dumps_format()
        finally:
            av.logging.set_level(level)
    own = description.partition(f"\n  Stream #0:{stream.index}")[2].partition("\n  Stream #")[0]
    found = CROP_LINE.search(own)
    return Margins(*map(int, found.groups())) if found else Margins()


def describe(stream: Stream) -> str:
    kind = "cover art" if stream.disposition & COVER_ART else f"{stream.type} track"
    return f"{kind} (stream {stream.index})"
