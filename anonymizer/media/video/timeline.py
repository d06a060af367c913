"""One clock for picture and sound, across the seams where recordings were joined end to end."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from av import Packet
from av.container import InputContainer
from av.format import Flags

STEP_BACK_S = 0.1  # Timestamps may jitter by less.
LEAP_S = 60.0  # A longer pause in a broadcast format is another recording's clock.
LONE_RESTART_S = 0.5  # One track that steps back by less, while the others run on, only stumbled.
SKEW_S = 2.0  # How far apart the tracks' packets of one moment may be stored.


@dataclass
class _Track:
    """`offset_s` is added to what the track states. The other times are as mended."""

    tick_s: float
    offset_s: float
    latest_s: float = -math.inf
    end_s: float = -math.inf


class Timeline:
    """Packets after a seam wait until each track has reached it. Then all move by the same time.

    `is_broadcast` marks a format such as MPEG-TS, whose clock may restart anywhere, at any value.
    """

    def __init__(self, *, is_broadcast: bool) -> None:
        self._is_broadcast = is_broadcast
        self._tracks: dict[int, _Track] = {}
        self._offset_s, self._others_ran_on = 0.0, False
        self._now_s: float | None = None
        self._held: list[Packet[Any]] = []
        self._held_s: dict[int, tuple[float, float]] = {}  # Each track's first and last, as stated.
        self.has_moved = False
        """Whether any packet so far was given another time than it states."""

    @classmethod
    def of(cls, container: InputContainer) -> Self:
        return cls(is_broadcast=bool(container.format.flags & Flags.ts_discont.value))

    def mend(self, packets: Iterable[Packet[Any]]) -> Iterator[Packet[Any]]:
        for packet in packets:
            yield from self._take(packet)
        yield from self._close_seam()

    def _take(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        index = packet.stream_index
        if index not in self._tracks:
            self._tracks[index] = _Track(float(packet.time_base), self._offset_s)
        track = self._tracks[index]
        stated_s = _decoding_time_s(packet, track)
        if stated_s is not None and index in self._held_s:
            first_s, last_s = self._held_s[index]
            if stated_s - first_s > SKEW_S or self._breaks(packet, stated_s, last_s, last_s):
                yield from self._close_seam()
            else:
                self._held_s[index] = first_s, stated_s
        if stated_s is not None and index not in self._held_s and self._now_s is not None:
            self._catch_up(track, stated_s, self._now_s)
            if self._breaks(packet, stated_s + track.offset_s, track.latest_s, self._now_s):
                self._held_s[index] = stated_s, stated_s
        if index in self._held_s:
            self._held.append(packet)
        else:
            self._others_ran_on = bool(self._held)
            yield self._moved(packet)

    def _breaks(self, packet: Packet[Any], at_s: float, latest_s: float, now_s: float) -> bool:
        if self._is_broadcast:
            return at_s < latest_s - STEP_BACK_S or abs(at_s - now_s) > LEAP_S
        # Elsewhere decoding times are guessed, and reordered frames may seem to step back.
        return packet.is_keyframe and at_s < latest_s - STEP_BACK_S

    def _catch_up(self, track: _Track, stated_s: float, now_s: float) -> None:
        """A track that was absent at the last seam takes the others' offset when it returns."""
        if track.offset_s != self._offset_s and not self._held:
            own_s, shared_s = stated_s + track.offset_s, stated_s + self._offset_s
            is_nearer = abs(shared_s - now_s) < min(SKEW_S, abs(own_s - now_s))
            if shared_s > track.latest_s and is_nearer:
                track.offset_s = self._offset_s

    def _close_seam(self) -> Iterator[Packet[Any]]:
        """Uses the least offset at which no track overlaps itself."""
        held = self._held
        crossed = [self._tracks[index] for index in self._held_s]
        is_lone, self._others_ran_on = self._others_ran_on, False
        self._held, self._held_s = [], {}
        if not held:
            return
        offset_s = -math.inf
        for packet in held:
            track = self._tracks[packet.stream_index]
            if (start_s := _showing_time_s(packet, track)) is not None:
                end_s = track.end_s if math.isfinite(track.end_s) else self._now_s or 0
                offset_s = max(offset_s, end_s - start_s)
        if not is_lone or abs(offset_s - crossed[0].offset_s) > LONE_RESTART_S:
            self._offset_s = offset_s
            for track in crossed:
                track.offset_s = offset_s
        yield from map(self._moved, held)

    def _moved(self, packet: Packet[Any]) -> Packet[Any]:
        track = self._tracks[packet.stream_index]
        if ticks := round(track.offset_s / track.tick_s):
            self.has_moved = True
            packet.pts = None if packet.pts is None else packet.pts + ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
        if (at_s := _decoding_time_s(packet, track)) is not None:
            track.latest_s = self._now_s = at_s
        if (shown_s := _showing_time_s(packet, track)) is not None:
            track.end_s = max(track.end_s, shown_s + (packet.duration or 1) * track.tick_s)
        return packet


def _decoding_time_s(packet: Packet[Any], track: _Track) -> float | None:
    """None also for what an edit list hides, which may be stamped with any time."""
    stamp = packet.pts if packet.dts is None else packet.dts
    return None if stamp is None or packet.is_discard else stamp * track.tick_s


def _showing_time_s(packet: Packet[Any], track: _Track) -> float | None:
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None or packet.is_discard else stamp * track.tick_s
