"""Keeps a copied AAC track to the rate and channels that its container states once for all."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import av
from av import Packet
from av.audio.codeccontext import AudioCodecContext

from anonymizer.media.sound.converter import Converter

RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 7: "7.1"}
ADTS_HEADER_BYTES = 7

Form = tuple[int, int]
"""AAC's own numbers for a sample rate and a channel layout."""


class SteadyAac:
    """Packets in the track's first form pass untouched. Any others are re-encoded to match."""

    def __init__(self, decoder: AudioCodecContext) -> None:
        self._decoder = decoder
        self._config = decoder.extradata
        self._first: Form | None = None
        self._adts_header: bytes | None = None
        self._converter: Converter | None = None
        self.has_converted = False

    def carry(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        if packet.has_sidedata("new_extradata"):
            self._config = bytes(packet.get_sidedata("new_extradata"))
        head = bytes(memoryview(packet)[:ADTS_HEADER_BYTES])
        is_adts = len(head) == ADTS_HEADER_BYTES and head[0] == 0xFF and head[1] & 0xF6 == 0xF0
        form = _adts_form(head) if is_adts else _configured_form(self._config)
        if self._first is None:
            self._first, self._adts_header = form, head if is_adts else None
        if form in (None, self._first) or not (converter := self._converter or self._begin()):
            yield from self.finish()
            yield packet
        else:
            yield from map(self._framed, converter.convert(packet))

    def finish(self) -> Iterator[Packet[Any]]:
        if converter := self._converter:
            self._converter = None
            yield from map(self._framed, converter.finish())

    def _begin(self) -> Converter | None:
        if self._first is None or self._first[0] >= len(RATES) or self._first[1] not in LAYOUTS:
            return None
        encoder = av.CodecContext.create("aac", "w")
        encoder.sample_rate, encoder.layout = RATES[self._first[0]], LAYOUTS[self._first[1]]
        encoder.format = "fltp"
        self._converter, self.has_converted = Converter(self._decoder, encoder), True
        return self._converter

    def _framed(self, packet: Packet[Any]) -> Packet[Any]:
        """The muxer expects every packet of a track to have a header, or none."""
        if self._adts_header is None:
            return packet
        length, no_checksum, variable_rate = ADTS_HEADER_BYTES + packet.size, 1 << 40, 0x7FF << 2
        fixed = int.from_bytes(self._adts_header) >> 28 << 28
        header = fixed | no_checksum | length << 13 | variable_rate
        framed = Packet(header.to_bytes(ADTS_HEADER_BYTES) + bytes(packet))
        framed.pts, framed.duration = packet.pts, packet.duration
        framed.time_base, framed.is_keyframe = packet.time_base, True
        return framed


def _adts_form(header: bytes) -> Form:
    return header[2] >> 2 & 0xF, int.from_bytes(header[2:4]) >> 6 & 0x7


def _configured_form(config: bytes | None) -> Form | None:
    if not config or len(config) < 2:
        return None
    bits = int.from_bytes(config[:2])
    return bits >> 7 & 0xF, bits >> 3 & 0xF
