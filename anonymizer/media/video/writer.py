"""Encodes pictures into a container, along with how to show them."""

import heapq
from collections.abc import Callable
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, Self

import av
from av import Packet
from av.container import OutputContainer
from av.video.stream import VideoStream

from anonymizer.errors import OutputError, UnsplittableError
from anonymizer.media.video import pieces, pixels
from anonymizer.media.video.destination import QUICKTIME_MUXERS, UNTIMED_MUXERS, Destination
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.layout import Layout
from anonymizer.media.video.restating import restate_marks, roomy_name
from anonymizer.media.video.traits import Traits

FINEST_MPEG4_TICK = Fraction(1, 60000)
TOO_FEW_TO_REORDER = 2
STEADY_CODECS = ("mpeg1video", "mpeg2video")


class VideoWriter:
    """Other tracks may be added to `container` until `start`. Times count from `origin_s`."""

    def __init__(
        self,
        destination: Destination,
        traits: Traits,
        encoding: Encoding,
        tags: dict[str, str],
        threads: int,
    ) -> None:
        self._destination, self._traits = destination, traits
        self._unfit = f"cannot be set up as {encoding.codec} in {destination.muxer}"
        self.layout = Layout(traits, encoding)
        self.origin_s = traits.start_s if destination.muxer in UNTIMED_MUXERS else 0.0
        self.end_s = 0.0
        self._rate = traits.rate.limit_denominator(65535)
        self._is_steady = destination.muxer == "mxf" or encoding.family in STEADY_CODECS
        self._previous: av.VideoFrame | None = None
        self._count, self._is_flushed = 0, False
        self._undecoded: list[int] = []
        self._first_stamp: int | None = None
        is_quicktime_file = destination.muxer in QUICKTIME_MUXERS and destination.path is not None
        has_own_boxes = bool(traits.marks.is_immersive or traits.marks.icc_profile)
        self._restates_marks = has_own_boxes and is_quicktime_file and not destination.live
        options = destination.muxer_options(any_tags=bool(tags.keys() - {"timecode"}))
        with destination.blamed(self._unfit):
            self.container: OutputContainer = av.open(
                destination.address, "w", destination.muxer, container_options=options
            )
            self.container.metadata.update(tags)
            self._stream = self._add_picture(encoding, threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Unless it was closed, the output is cut short. A recording keeps all that it can."""
        if self._destination.live and self._stream.codec_context.is_open and not self._is_flushed:
            with suppress(OutputError):
                self.flush()
        with suppress(av.FFmpegError):
            self.container.close()

    def start(self) -> None:
        with self._destination.blamed(self._unfit):
            self.container.start_encoding()

    def write(self, frame: av.VideoFrame, pixel_aspect: Fraction) -> None:
        with self._destination.blamed():
            frame = self.layout.fit(frame, pixel_aspect)
            assert frame.pts is not None
            tick = self._traits.time_base
            if self.origin_s:
                frame.pts -= round(self.origin_s / tick)
            if self._is_steady:
                self._write_steadily(frame, round(frame.pts * tick * self._rate))
            else:
                self._encode(frame)

    def append(self, piece: Path, before_each: Callable[[float], None] = lambda _: None) -> None:
        """In place of `write`. `before_each` packet is told when it is due, in seconds."""
        tick = self._traits.time_base
        with self._destination.blamed(), closing(pieces.read_piece(piece)) as packets:
            if bytes(next(packets)) != self._headers:
                raise UnsplittableError(f"{self._destination.name}: its encoders differ")
            for packet in packets:
                packet.stream, packet.time_base = self._stream, tick
                packet.dts = self._decoding_time(packet)
                end_s = ((packet.pts or 0) + (packet.duration or 0)) * float(tick)
                self.end_s = max(self.end_s, end_s)
                before_each(packet.dts * float(tick))
                self._mux(packet)

    def flush(self) -> None:
        self._is_flushed = True
        with self._destination.blamed():
            for packet in self._stream.encode():
                if self._count <= TOO_FEW_TO_REORDER:  # x265 then gives arbitrary decoding times.
                    packet.dts = packet.pts
                self._mux(packet)

    def close(self) -> None:
        destination, marks = self._destination, self._traits.marks
        with destination.blamed():
            self.container.close()
            if destination.path and self._restates_marks and self._count:
                restate_marks(destination.path, marks)

    def _write_steadily(self, frame: av.VideoFrame, due: int) -> None:
        """At a fixed rate, a held frame must be repeated to keep in step with the sound."""
        if previous := self._previous:
            following = (previous.pts or 0) + 1
            for number in range(following, due):
                previous.pts = number
                self._encode(previous)
            due = max(due, following)
        frame.time_base, frame.pts, frame.duration = 1 / self._rate, due, 1
        self._encode(frame)
        self._previous = frame

    def _encode(self, frame: av.VideoFrame) -> None:
        self.end_s = ((frame.pts or 0) + frame.duration) * float(frame.time_base or 0)
        self._count += 1
        for packet in self._stream.encode(frame):
            self._mux(packet)

    def _mux(self, packet: Packet[Any]) -> None:
        self.container.mux(packet)

    @property
    def _headers(self) -> bytes:
        return self._stream.codec_context.extradata or b""

    def _decoding_time(self, packet: Packet[Any]) -> int:
        """As one encoder gives it: after the first few, the presentation times in their order.

        A piece's encoder had to guess at those of the frames before its own.
        """
        assert packet.pts is not None
        assert packet.dts is not None
        self._first_stamp = packet.pts if self._first_stamp is None else self._first_stamp
        heapq.heappush(self._undecoded, packet.pts)
        is_early = len(self._undecoded) > self._count and packet.dts < self._first_stamp
        self._count += 1
        return packet.dts if is_early else heapq.heappop(self._undecoded)

    def _add_picture(self, encoding: Encoding, threads: int) -> VideoStream:
        layout, traits, muxer = self.layout, self._traits, self._destination.muxer
        stream = self.container.add_stream(encoding.codec, self._rate, options=encoding.options)
        assert isinstance(stream, VideoStream)
        traits.marks.put_on(stream)
        if self._restates_marks:
            stream.metadata["handler_name"] = roomy_name(traits.marks)
        encoder = stream.codec_context
        encoder.width, encoder.height = layout.width, layout.height
        encoder.pix_fmt, encoder.framerate = layout.format.name, self._rate
        tick = 1 / self._rate if self._is_steady else traits.time_base
        if encoding.codec == "mpeg4":
            tick = max(tick, FINEST_MPEG4_TICK)
        encoder.time_base = stream.time_base = tick
        encoder.sample_aspect_ratio = layout.pixel_aspect
        encoder.color_range, encoder.colorspace = layout.color_range, layout.colorspace
        encoder.color_primaries, encoder.color_trc = traits.color_primaries, traits.color_trc
        if "ildct" in encoding.options["flags"]:
            encoder.field_order = traits.field_order
        encoder.thread_type = "SLICE" if self._destination.live else "AUTO"
        encoder.thread_count = threads
        if encoding.family == "hevc" and muxer in ("mp4", "mov"):
            encoder.codec_tag = "hvc1"  # QuickTime refuses the default tag.
        return stream


class PieceWriter(VideoWriter):
    """Encodes as for the destination's muxer, but writes the bare packets to its path."""

    _piece: IO[bytes] | None = None

    def __exit__(self, *_: object) -> None:
        if self._piece:
            with suppress(OSError):
                self._piece.close()

    def start(self) -> None:
        encoder, destination = self._stream.codec_context, self._destination
        has_side_data = encoder.name == "libvpx-vp9" and pixels.has_alpha(self.layout.format)
        is_untimed = destination.muxer in UNTIMED_MUXERS
        if encoder.name not in pieces.PIECEABLE_CODECS or has_side_data or is_untimed:
            raise UnsplittableError(f"{destination.name}: {encoder.name} cannot be joined in it")
        assert destination.path
        with destination.blamed():
            encoder.open()
            self._piece = destination.path.open("xb")
            pieces.write_headers(self._piece, self._headers)

    def close(self) -> None:
        assert self._piece
        with self._destination.blamed():
            pieces.finish(self._piece)

    def _mux(self, packet: Packet[Any]) -> None:
        assert self._piece
        pieces.write_packet(self._piece, packet)
