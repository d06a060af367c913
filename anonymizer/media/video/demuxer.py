"""An input's packets in the order stored, and word of whatever cuts them short."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Lock
from typing import Any

import av
from av import Packet
from av.stream import Stream

from anonymizer.errors import InputError
from anonymizer.media.formats import STANDARD_STREAM, is_address, label
from anonymizer.media.inventory import Inventory
from anonymizer.media.video import opening

CLOSE_PATIENCE_S = 0.5
CAMERA_POLL_S = 0.005
MOST_PEEKED_PACKETS, MOST_PEEKED_BYTES = 400, 64_000_000


class Demuxer:
    def __init__(self, source: str | Path, inventory: Inventory, *, salvage: bool) -> None:
        self.name = label(source)
        self._source = source
        self._inventory = inventory
        self.container = opening.open_input(source)
        self.kind = self.container.format.name.partition(",")[0]
        self.is_file = isinstance(source, Path)
        self.live = is_address(source) and not self.container.duration
        self.salvage = salvage or self.live
        self._has_warned = False
        self._reading = Lock()
        self._peeked: deque[Packet[Any]] = deque()
        self._firsts: dict[int, Packet[Any]] = {}
        self._unread = self._read()

    def close(self) -> None:
        # Closing under a thread that is stuck in a read would crash the process.
        if self._reading.acquire(timeout=CLOSE_PATIENCE_S):
            self.container.close()

    def packets(self) -> Iterator[Packet[Any]]:
        while True:
            packet = self._peeked.popleft() if self._peeked else next(self._unread, None)
            if packet is None:
                return
            yield packet

    def peek(self, stream: Stream) -> list[Packet[Any]]:
        """The stream's share of the first few seconds of packets, which `packets` gives again."""
        self._read_ahead(until=lambda: False)
        return [packet for packet in self._peeked if packet.stream_index == stream.index]

    def first_packet(self, stream: Stream) -> Packet[Any] | None:
        self._read_ahead(until=lambda: stream.index in self._firsts)
        return self._firsts.get(stream.index)

    def seek(self, stream: Stream, timestamp: int) -> None:
        self.container.seek(timestamp, stream=stream)
        self._peeked.clear()
        self._unread = self._read()

    def damaged(self, cause: str) -> None:
        """Refuses the input, unless what decodes of it is wanted."""
        if not self.salvage:
            remedy = "Use --salvage to keep what decodes."
            if self._source == STANDARD_STREAM and self.kind == "mov":
                remedy = "An MP4 can be piped only with its index first; name the file instead."
            raise InputError(f"{self.name}: truncated or damaged: {cause}. {remedy}")
        self._warn_once(f"damaged, and kept as far as it decodes: {cause}")

    def _read_ahead(self, until: Callable[[], bool]) -> None:
        size = sum(packet.size for packet in self._peeked)
        while not until() and len(self._peeked) < MOST_PEEKED_PACKETS and size < MOST_PEEKED_BYTES:
            if (packet := next(self._unread, None)) is None:
                break
            self._peeked.append(packet)
            size += packet.size

    def _read(self) -> Iterator[Packet[Any]]:
        packets = self.container.demux()
        may_stall = is_address(self._source)
        asked = time.monotonic()
        while True:
            packet, failure = None, None
            try:
                with self._reading:
                    packet = next(packets, None)
            except IndexError:  # PyAV, at the end of a file that gained a stream on the way.
                self._inventory.remove("a track that begins part-way")
            except av.FFmpegError as error:
                failure = error
            # FFmpeg may pass off a read that timed out as a short packet, or as the end.
            if may_stall and time.monotonic() - asked >= opening.STALL_S:
                self._stalled()
                return
            if isinstance(failure, BlockingIOError):  # A camera whose next frame is not ready.
                time.sleep(CAMERA_POLL_S)
                packets = self.container.demux()
                continue
            if failure:
                self.damaged(f"it cannot be read to its end ({failure.strerror})")
            if packet is None:
                return
            if packet.size:
                self._firsts.setdefault(packet.stream_index, packet)
                yield packet
            asked = time.monotonic()

    def _stalled(self) -> None:
        stall = f"the source stalled: it sent nothing for {opening.STALL_S:g} s"
        if not self.salvage:
            raise InputError(f"{self.name}: {stall}")
        self._inventory.warnings.append(f"{stall}, so the output ends there")
        self._has_warned = True  # A frame that the stall cut short is no news.

    def _warn_once(self, warning: str) -> None:
        if not self._has_warned:
            self._inventory.warnings.append(warning)
        self._has_warned = True
