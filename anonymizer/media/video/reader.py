"""Reads a video: its frames as a player shows them, and a verdict on whether it was all there."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, dropwhile, islice
from typing import Any

import av
from av import Packet
from av.stream import Stream

from anonymizer.errors import InputError
from anonymizer.media.clock import Clock, exact
from anonymizer.media.inventory import Inventory
from anonymizer.media.video import streams
from anonymizer.media.video.backlog import Backlog
from anonymizer.media.video.demuxer import Demuxer
from anonymizer.media.video.frame import MATRICES, VideoFrame
from anonymizer.media.video.integrity import Integrity
from anonymizer.media.video.marks import Marks, side_data
from anonymizer.media.video.presenter import Presenter, Turn
from anonymizer.media.video.timeline import Timeline
from anonymizer.media.video.traits import Traits, stated_rate

LIVE_LAG_S, LIVE_EDGE_WAIT_S = 0.25, 0.005
SEEK_MARGIN_S = 2  # Some formats seek by decoding times, and some land late.
SAMPLED_FRAMES = 4  # For the summary alone: side data is removed from every frame.
DOLBY_SIDE_DATA = {"DOVI_RPU_BUFFER", "DOVI_METADATA"}  # AV1 gives only the second.
DOLBY_ONLY = (
    "its colours cannot be read without Dolby Vision (profile 5); convert it to HDR10 or SDR "
    "first, as FFmpeg's libplacebo filter does"
)
PRIVATE_SIDE_DATA = {
    "A53_CC": "embedded captions",
    "SEI_UNREGISTERED": "vendor data in the video stream",
    **dict.fromkeys(DOLBY_SIDE_DATA, "Dolby Vision layer"),
    "DYNAMIC_HDR_PLUS": "HDR10+ scene data",
}


class VideoReader:
    """`frames` may run on another thread. It leaves the packets of `others` in `backlog`."""

    def __init__(self, demuxer: Demuxer, inventory: Inventory, others: Iterable[Stream]) -> None:
        self._demuxer, self._inventory = demuxer, inventory
        self._others = {stream.index for stream in others}
        self.stream = streams.main_picture(demuxer)
        self.backlog, self.dropped = Backlog(), 0
        self._decoder = streams.decoder_for(self.stream, salvage=demuxer.salvage)
        self._integrity = Integrity(demuxer.container, self.stream, is_file=demuxer.is_file)
        self._waited_s = 0.0
        marked = self._frame_from_own_decoder()
        self._packets = self._picture_packets()
        self._decoded = self._decode(self._packets)
        if (first := next(self._decoded, None)) is None:
            raise InputError(f"{demuxer.name}: no frame of it can be decoded")
        self._rate = stated_rate(self.stream, has_timestamps=first.pts is not None)
        self._time_base = exact(self.stream.time_base or 1 / self._rate)
        marks = Marks.of(marked or first)
        self._presenter = Presenter(
            streams.container_crop(demuxer, self.stream),
            Turn.of(marked) if marked else Turn(),
            wraps=marks.wraps,
        )
        self._first_aspect = self._decoder.sample_aspect_ratio
        self._shown = self._show(chain([first], self._decoded))
        self._first = [next(self._shown)]
        self.traits = Traits.of(self.stream, self._first[0], self._rate, marks)

    def seek(self, time_s: float) -> None:
        """Make `frames` begin at a key frame near that time. Some formats land after it."""
        with suppress(av.FFmpegError):
            self._demuxer.seek(self.stream, round(time_s / self._time_base))
            self._decoder.flush_buffers()
            self._demuxer.salvage = True  # The first frames may lack those that they build on.
            self._first, self._shown = [], self._show(self._decode(self._picture_packets()))

    def begin_at(self, key: int) -> None:
        """Make `frames` begin at exactly the key frame with that timestamp."""
        with suppress(av.FFmpegError):  # Then the packets are passed over from the start.
            self._demuxer.seek(self.stream, key - round(SEEK_MARGIN_S / self._time_base))
        self._decoder.flush_buffers()
        packets = dropwhile(lambda packet: packet.pts != key, self._picture_packets())
        # In an open group, some frames after the key show before it, and build on earlier ones.
        whole = (packet for packet in packets if packet.pts is None or packet.pts >= key)
        self._first, self._shown = [], self._show(self._decode(whole))

    def skim(self) -> Iterator[float]:
        """In place of `frames`: reads on without decoding, and says how far it is, in seconds."""
        list(islice(self._decoded, SAMPLED_FRAMES - 1))
        tick_s = float(self._time_base)
        yield from ((packet.pts or 0) * tick_s for packet in self._packets)
        if cause := self._integrity.check_end():
            self._demuxer.damaged(cause)

    def frames(self) -> Generator[VideoFrame]:
        """Frames with rising timestamps. A live source drops those that it is too late for."""
        origin = None
        while frame := self._first.pop() if self._first else next(self._shown, None):
            if self._demuxer.live:
                arrival = time.monotonic() - frame.time_s
                # Having had to wait for a frame shows that we are level with the source.
                if origin is None or self._waited_s > LIVE_EDGE_WAIT_S:
                    origin = arrival
                if arrival - origin > LIVE_LAG_S:
                    self.dropped += 1
                    continue
            yield frame

    def _frame_from_own_decoder(self) -> av.VideoFrame | None:
        """Only the stream's own decoder passes on what the container says about the picture."""
        if self._decoder is self.stream.codec_context:
            return None
        with suppress(av.FFmpegError):
            for frame in self.stream.decode(self._demuxer.first_packet(self.stream)):
                return frame
        return None

    def _show(self, frames: Iterable[av.VideoFrame]) -> Iterator[VideoFrame]:
        clock, base = Clock(self._time_base), self._time_base
        usual_duration = max(round(1 / (self._rate * base)), 1)
        pixel_aspect = self._pixel_aspect()
        for frame in frames:
            stated = frame.best_effort_timestamp if frame.pts is not None else frame.dts
            frame.duration = frame.duration or usual_duration
            frame.pts = clock.stamp(stated, frame.duration)
            frame.time_base = base
            if frame.key_frame:  # In between, the decoder may be ahead of the frames that it gives.
                pixel_aspect = self._pixel_aspect()
            yield self._presenter.show(frame, pixel_aspect)

    def _pixel_aspect(self) -> Fraction:
        """The container has the say, until the stream itself changes its mind."""
        own = self._decoder.sample_aspect_ratio
        return exact((self.stream.sample_aspect_ratio if own == self._first_aspect else own) or 1)

    def _decode(self, packets: Iterable[Packet[Any]]) -> Iterator[av.VideoFrame]:
        decoded = 0
        for packet in chain(packets, [None]):
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError as error:
                # A recording may begin between key frames, which no player can show either.
                if decoded:
                    self._demuxer.damaged(f"a frame cannot be decoded ({error.strerror})")
                continue
            for frame in frames:
                if frame.is_corrupt:
                    self._demuxer.damaged("a frame is corrupt")
                if decoded < SAMPLED_FRAMES:
                    self._note_side_data(frame)
                decoded += 1
                yield frame
        if decoded and (cause := self._integrity.check_end()):
            self._demuxer.damaged(cause)

    def _picture_packets(self) -> Iterator[Packet[Any]]:
        waiting_since = time.monotonic()
        for packet in Timeline.of(self._demuxer.container).mend(self._checked_packets()):
            if packet.stream_index == self.stream.index:
                self._waited_s = time.monotonic() - waiting_since
                yield packet
                waiting_since = time.monotonic()
            elif packet.stream_index in self._others:
                self.backlog.add(packet)

    def _checked_packets(self) -> Iterator[Packet[Any]]:
        """Sound has its say in the timeline even if unwanted, so that frames' times never vary."""
        sounds = self._demuxer.container.streams.audio
        timed = {self.stream.index, *self._others, *(stream.index for stream in sounds)}
        for packet in self._demuxer.packets():
            if cause := self._integrity.check_packet(packet):
                self._demuxer.damaged(cause)
            if packet.stream_index in timed:
                yield packet

    def _note_side_data(self, frame: av.VideoFrame) -> None:
        kinds = side_data(frame)
        # Profile 5 states no matrix that a player knows, and leaves its colours to that layer.
        if DOLBY_SIDE_DATA & kinds.keys() and frame.colorspace not in MATRICES:
            raise InputError(f"{self._demuxer.name}: {DOLBY_ONLY}")
        for kind in kinds:
            if part := PRIVATE_SIDE_DATA.get(kind):
                self._inventory.remove(part)
