"""Where a file's frames and key frames are, from its packets alone."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av import Packet

from anonymizer.core.boxes import Indices
from anonymizer.errors import InputError, UnsplittableError
from anonymizer.media.inventory import Inventory
from anonymizer.media.video import streams
from anonymizer.media.video.demuxer import Demuxer
from anonymizer.media.video.integrity import Integrity
from anonymizer.media.video.opening import open_input
from anonymizer.media.video.timeline import Timeline


@dataclass(frozen=True)
class Stretch:
    """The timestamps of some frames in a row, and of the next one unless the file ends there.

    Decoding begins at the key frame with the timestamp `key`, or else at the file's start.
    """

    key: int | None
    stamps: Indices
    following: int | None
    is_first: bool


@dataclass(frozen=True)
class Index:
    """The rising timestamps of the frames that show, and of the key frames among them."""

    stamps: Indices
    keys: Indices
    tick_s: float

    def stretch(self, frames: range) -> Stretch:
        earlier = self.keys[(self.stamps[0] < self.keys) & (self.keys <= self.stamps[frames.start])]
        return Stretch(
            int(earlier[-1]) if len(earlier) else None,
            self.stamps[frames.start : frames.stop],
            int(self.stamps[frames.stop]) if frames.stop < len(self.stamps) else None,
            is_first=frames.start == 0,
        )


def stated_duration_s(path: Path) -> float:
    """0 if the file does not say, or cannot be opened."""
    with suppress(InputError), open_input(path) as container:
        return (container.duration or 0) / av.time_base
    return 0


def index_of(path: Path) -> Index:
    """Raises `UnsplittableError` unless a timestamp names one frame, wherever reading begins."""
    with closing(Demuxer(path, Inventory(), salvage=True)) as demuxer:
        picture = streams.main_picture(demuxer)
        stamps = list[int]()
        keys = list[int]()
        timeline = Timeline.of(demuxer.container)
        integrity = Integrity(demuxer.container, picture, is_file=True)
        for packet in timeline.mend(_timed_packets(demuxer, integrity)):
            if packet.stream_index != picture.index:
                continue
            if packet.pts is None or timeline.has_moved:
                raise UnsplittableError(f"{path}: its timestamps are missing, or start again")
            if packet.is_keyframe:
                keys.append(packet.pts)
            # A recording may begin with frames that build on others that it lacks.
            if keys and packet.pts >= keys[0] and not packet.is_discard:
                stamps.append(packet.pts)
        if cause := integrity.check_end():
            raise UnsplittableError(f"{path}: {cause}")
        tick_s = float(picture.time_base or 0)
    if not stamps or len(rising := np.unique(stamps)) < len(stamps):
        raise UnsplittableError(f"{path}: its frames have no timestamps of their own")
    return Index(rising, np.intersect1d(keys, rising), tick_s)


def _timed_packets(demuxer: Demuxer, integrity: Integrity) -> Iterator[Packet[Any]]:
    container = demuxer.container
    timed = {stream.index for stream in (*container.streams.video, *container.streams.audio)}
    for packet in demuxer.packets():
        if cause := integrity.check_packet(packet):
            raise UnsplittableError(f"{demuxer.name}: {cause}")
        if packet.stream_index in timed:
            yield packet
