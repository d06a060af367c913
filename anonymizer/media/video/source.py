"""Reads a video: its frames in order, its sound, and a verdict on whether it was all there."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, Self

import av
from av import Packet, VideoFrame
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from anonymizer.core.threads import usable_cores
from anonymizer.errors import InputError
from anonymizer.media.clock import Clock
from anonymizer.media.formats import MOST_VIDEO_PIXELS, STANDARD_STREAM, is_address, label
from anonymizer.media.inventory import Inventory
from anonymizer.media.video.integrity import Integrity
from anonymizer.media.video.opening import open_input
from anonymizer.media.video.traits import Traits, stated_rate

LIVE_LAG_S, LIVE_EDGE_WAIT_S = 0.25, 0.005
CLOSE_PATIENCE_S = 0.5
MOST_DECODER_THREADS = 4  # Each holds frames of its own, and decoding is seldom the slow stage.
SAMPLED_FRAMES = 4  # For the summary alone: side data is removed from every frame.
STILL_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails
PRIVATE_SIDE_DATA = {
    "A53_CC": "embedded captions",
    "SEI_UNREGISTERED": "vendor data in the video stream",
    "DOVI_RPU_BUFFER": "Dolby Vision layer",
    "DYNAMIC_HDR_PLUS": "HDR10+ scene data",
    "SPHERICAL": "360-degree projection tag",
}


class VideoSource:
    """`frames` may run on another thread. It leaves sound in `sound`, for the writer to drain."""

    def __init__(
        self, source: str | Path, inventory: Inventory, *, salvage: bool, keep_sound: bool
    ) -> None:
        self.name, self._source, self._inventory = label(source), source, inventory
        self._reading = Lock()
        self.container = open_input(source)
        try:
            self.live = is_address(source) and not self.container.duration
            self._salvage = salvage or self.live
            self.stream = self._main_picture()
            self.audio_streams = list(self.container.streams.audio) if keep_sound else []
            self.sound: deque[Packet[Any]] = deque()
            self.dropped = 0
            self._faults = 0
            self._waited_s = 0.0
            is_file = isinstance(source, Path)
            self._integrity = Integrity(self.container, self.stream, is_file=is_file)
            self._decoded = self._decode()
            first = next(self._decoded, None)
            if first is None:
                raise InputError(f"{self.name}: no frame of it can be decoded")
            self._first = [first]
            rate = stated_rate(self.stream, has_timestamps=first.pts is not None)
            self.traits = Traits.of(self.stream, first, rate)
        except BaseException:
            self.container.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Closing under a thread that is stuck in a read would crash the process.
        if self._reading.acquire(timeout=CLOSE_PATIENCE_S):
            self.container.close()

    @property
    def duration_s(self) -> float:
        """As the container states it; 0 if it does not."""
        return (self.container.duration or 0) / av.time_base

    @property
    def expected_frames(self) -> int | None:
        return self.stream.frames or round(self.duration_s * self.traits.rate) or None

    @property
    def stores_presentation_times(self) -> bool:
        reordered_avi = (
            self.container.format.name == "avi" and self.stream.codec_context.has_b_frames
        )
        return bool(self.duration_s) and not reordered_avi

    def seek(self, time_s: float) -> None:
        """Make `frames` begin at a key frame near that time. Some formats land after it."""
        self._first = []
        with suppress(av.FFmpegError):
            self.container.seek(round(time_s / self.traits.time_base), stream=self.stream)
            self._decoded = self._decode()

    def frames(self) -> Generator[VideoFrame, None, None]:
        """Frames with rising timestamps. A live source drops those that it is too late for."""
        clock, base = Clock(self.traits.time_base), self.traits.time_base
        usual_duration = max(round(1 / (self.traits.rate * base)), 1)
        origin = None
        for frame in chain([self._first.pop()] if self._first else [], self._decoded):
            stated = frame.best_effort_timestamp if frame.pts is not None else frame.dts
            frame.duration = frame.duration or usual_duration
            frame.pts, frame.time_base = clock.stamp(stated, frame.duration), base
            if self.live:
                arrival = time.monotonic() - frame.time
                # Having had to wait for a frame shows that we are level with the source.
                if origin is None or self._waited_s > LIVE_EDGE_WAIT_S:
                    origin = arrival
                if arrival - origin > LIVE_LAG_S:
                    self.dropped += 1
                    continue
            yield frame

    def _main_picture(self) -> VideoStream:
        moving = [s for s in self.container.streams.video if not s.disposition & STILL_PICTURES]
        moving = [s for s in moving if s.codec_context is not None]
        if not moving:
            raise InputError(f"{self.name}: it has no video stream that can be decoded")
        stream = max(moving, key=lambda s: s.codec_context.width * s.codec_context.height)
        decoder = stream.codec_context
        if decoder.width * decoder.height > MOST_VIDEO_PIXELS:
            raise InputError(
                f"{self.name}: {decoder.width}x{decoder.height} is past the limit of "
                f"{MOST_VIDEO_PIXELS:,} pixels a frame"
            )
        decoder.options = {"max_pixels": str(MOST_VIDEO_PIXELS)}
        # Frame threads add delay, and swallow the frames next to a damaged one.
        decoder.thread_type = "SLICE" if self._salvage else "AUTO"
        decoder.thread_count = min(usable_cores(), MOST_DECODER_THREADS)
        return stream

    def _decode(self) -> Iterator[VideoFrame]:
        decoded = 0
        for packet in self._packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError as error:
                # A recording may begin between key frames, which no player can show either.
                if decoded:
                    self._damaged(f"a frame cannot be decoded ({error.strerror})")
                continue
            for frame in frames:
                if frame.is_corrupt:
                    self._damaged("a frame is corrupt")
                if decoded < SAMPLED_FRAMES:
                    self._note_side_data(frame)
                decoded += 1
                yield frame
        if decoded and (cause := self._integrity.check_end()):
            self._damaged(cause)

    def _packets(self) -> Iterator[Packet[Any] | None]:
        """The picture's packets, and then None to drain the decoder."""
        wanted = {stream.index for stream in self.audio_streams}
        packets = self.container.demux()
        waiting_since = time.monotonic()
        while True:
            try:
                with self._reading:
                    packet = next(packets, None)
            except IndexError:  # PyAV, at the end of a file that gained a stream on the way.
                break
            except av.FFmpegError as error:
                self._damaged(f"it cannot be read to its end ({error.strerror})")
                break
            if packet is None:
                break
            if not packet.size:
                continue
            index = packet.stream.index
            if cause := self._integrity.check_packet(packet):
                self._damaged(cause)
            if index in wanted:
                self.sound.append(packet)
            elif index == self.stream.index:
                self._waited_s = time.monotonic() - waiting_since
                yield packet
                waiting_since = time.monotonic()
        yield None

    def _damaged(self, cause: str) -> None:
        if not self._salvage:
            remedy = "Use --salvage to keep what decodes."
            if self._source == STANDARD_STREAM and self.container.format.name.startswith("mov"):
                remedy = "An MP4 can be piped only with its index first; name the file instead."
            raise InputError(f"{self.name}: truncated or damaged: {cause}. {remedy}")
        if not self._faults:
            self._inventory.warnings.append(f"damaged, and kept as far as it decodes: {cause}")
        self._faults += 1

    def _note_side_data(self, frame: VideoFrame) -> None:
        for kind in frame.side_data:
            if part := PRIVATE_SIDE_DATA.get(kind.name):
                self._inventory.remove(part)

    def list_what_is_left_behind(self) -> None:
        for stream in self.container.streams:
            if stream.index != self.stream.index and stream not in self.audio_streams:
                self._inventory.remove(f"{_kind(stream)} (stream {stream.index})")
        if self.container.chapters():
            self._inventory.remove("chapters")


def _kind(stream: Stream) -> str:
    return "cover art" if stream.disposition & STILL_PICTURES else f"{stream.type} track"
