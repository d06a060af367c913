"""Leaves out of a copied track the sound that an edit list hides."""

import struct
from typing import Any

from av import Packet

MOST_PRIMING_SAMPLES = 2112  # What an encoder puts before the sound begins. More is a trim.


class EditList:
    """`is_restated` says whether the output, too, hides whatever is stamped before time zero."""

    def __init__(self, sample_rate: int, *, is_restated: bool) -> None:
        self._rate, self._is_restated = sample_rate, is_restated
        self._start: int | None = None
        self._hidden_until = 0
        self._lead_in: list[Packet[Any]] = []
        self._has_begun = False

    def audible(self, packet: Packet[Any]) -> list[Packet[Any]]:
        if self._has_begun or packet.pts is None:
            return [] if packet.is_discard else [packet]
        samples_per_tick = self._rate * packet.time_base
        if self._start is None:
            self._start = packet.pts
            self._hidden_until = packet.pts + round(_skipped_samples(packet) / samples_per_tick)
        if packet.is_discard:
            self._hidden_until = max(self._hidden_until, packet.pts + (packet.duration or 0))
            self._lead_in = [packet]  # A decoder needs the packet before the first that it plays.
            return []
        is_trimmed = (self._hidden_until - self._start) * samples_per_tick > MOST_PRIMING_SAMPLES
        if is_trimmed and not (self._is_restated and self._hidden_until <= 0):
            self._lead_in = []
            if packet.pts < self._hidden_until:
                return []
        self._has_begun = True
        return [*self._lead_in, packet]


def _skipped_samples(packet: Packet[Any]) -> int:
    if not packet.has_sidedata("skip_samples"):
        return 0
    return int(struct.unpack_from("<I", bytes(packet.get_sidedata("skip_samples")))[0])
