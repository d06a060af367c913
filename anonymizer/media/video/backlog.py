"""Sound and data that wait for the picture to catch up. A long wait is spent on disk."""

import os
import pickle
from collections import deque
from collections.abc import Iterator
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from av import AVRational, Packet

BATCH_PACKETS, BATCH_BYTES = 2000, 8_000_000

type Entry = tuple[int, Packet[Any]]
type _Fields = tuple[bytes, int | None, int | None, int | None, AVRational, bool]


class Backlog:
    """A queue of packets with their streams' indices. One thread may fill it as another drains it.

    The reader cannot simply wait for room: analysis holds frames back until it has seen later
    ones, and hours of sound may lie before the next frame, or the end.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._oldest: deque[Entry] = deque()
        self._stored: deque[tuple[int, dict[int, Packet[Any]]]] = deque()
        self._newest: list[Entry] = []
        self._newest_bytes = 0
        self._file: IO[bytes] | None = None

    def add(self, packet: Packet[Any]) -> None:
        with self._lock:
            self._newest.append((packet.stream_index, packet))
            self._newest_bytes += packet.size
            if len(self._newest) >= BATCH_PACKETS or self._newest_bytes >= BATCH_BYTES:
                self._store(self._take_newest())

    def until(self, time_s: float) -> Iterator[Entry]:
        """Takes out, in order, the packets that are due by then."""
        while self._oldest or self._refill():
            _, packet = self._oldest[0]
            if packet.pts is not None and packet.pts * float(packet.time_base) > time_s:
                return
            yield self._oldest.popleft()

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()

    def _refill(self) -> bool:
        with self._lock:
            self._oldest.extend(self._load() if self._stored else self._take_newest())
        return bool(self._oldest)

    def _take_newest(self) -> list[Entry]:
        entries, self._newest, self._newest_bytes = self._newest, [], 0
        return entries

    def _store(self, entries: list[Entry]) -> None:
        self._file = self._file or TemporaryFile()  # noqa: SIM115 - `close` closes it.
        whole = {place: p for place, (_, p) in enumerate(entries) if not _is_plain(p)}
        self._stored.append((self._file.seek(0, os.SEEK_END), whole))
        pickle.dump([(index, _fields(packet)) for index, packet in entries], self._file)

    def _load(self) -> list[Entry]:
        assert self._file
        position, whole = self._stored.popleft()
        self._file.seek(position)
        return [
            (index, whole[place] if place in whole else _rebuilt(fields))
            for place, (index, fields) in enumerate(pickle.load(self._file))
        ]


def _is_plain(packet: Packet[Any]) -> bool:
    """Whether `_fields` says all that matters of it. The few others stay in memory."""
    return not (
        packet.is_discard
        or packet.has_sidedata("skip_samples")
        or packet.has_sidedata("new_extradata")
    )


def _fields(packet: Packet[Any]) -> _Fields:
    timing = packet.pts, packet.dts, packet.duration, packet.time_base
    return bytes(packet), *timing, packet.is_keyframe


def _rebuilt(fields: _Fields) -> Packet[Any]:
    packet = Packet(fields[0])
    packet.pts, packet.dts, packet.duration, packet.time_base, packet.is_keyframe = fields[1:]
    return packet
