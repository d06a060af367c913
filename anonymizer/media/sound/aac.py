"""Keeps a copied AAC track to the rate and channels that its container states once for all."""

from collections.abc import Iterator
from typing import Any

import av
from av import Packet
from av.audio.codeccontext import AudioCodecContext

from anonymizer.media.sound.converter import Converter

RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 7: "7.1"}
ADTS_HEADER_BYTES = 7

type Form = tuple[int, int]
"""AAC's own numbers for a sample rate and a channel layout."""


class SteadyAac:
    """Packets in the form of the `first` are copied. Any others are re-encoded to match.

    Broadcasts state the form in a header on each packet. It comes off, and goes into `config`.
    """

    def __init__(self, decoder: AudioCodecContext, first: Packet[Any] | None) -> None:
        self._decoder = decoder
        self._unwrapper = av.BitStreamFilterContext("aac_adtstoasc", "aac")
        self._converter: Converter | None = None
        self.has_converted = False
        self.config = decoder.extradata
        if first and _adts_form(first):
            for bare in self._unwrapped(Packet(bytes(first))):
                self.config = bytes(bare.get_sidedata("new_extradata"))
        self._first = self._stated = _configured_form(self.config)

    def carry(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        if packet.has_sidedata("new_extradata"):
            self._stated = _configured_form(bytes(packet.get_sidedata("new_extradata")))
        own = _adts_form(packet)
        is_usual = (own or self._stated) == self._first
        if is_usual or not (converter := self._converter or self._begin()):
            yield from self.finish()
            yield from self._unwrapped(packet) if own else [packet]
        else:
            yield from converter.convert(packet)

    def finish(self) -> Iterator[Packet[Any]]:
        if converter := self._converter:
            self._converter = None
            yield from converter.finish()

    def _begin(self) -> Converter | None:
        if self._first is None or self._first[0] >= len(RATES) or self._first[1] not in LAYOUTS:
            return None
        encoder = av.CodecContext.create("aac", "w")
        encoder.sample_rate, encoder.layout = RATES[self._first[0]], LAYOUTS[self._first[1]]
        encoder.format = "fltp"
        self._converter = Converter(self._decoder, encoder)
        self.has_converted = True
        return self._converter

    def _unwrapped(self, packet: Packet[Any]) -> list[Packet[Any]]:
        try:
            return self._unwrapper.filter(packet)
        except av.FFmpegError:  # Its header is damaged, so no player could have played it.
            return []


def _adts_form(packet: Packet[Any]) -> Form | None:
    header = int.from_bytes(memoryview(packet)[:4])
    is_adts = packet.size > ADTS_HEADER_BYTES and header >> 16 & 0xFFF6 == 0xFFF0
    return (header >> 10 & 0xF, header >> 6 & 0x7) if is_adts else None


def _configured_form(config: bytes | None) -> Form | None:
    if not config or len(config) < 2:
        return None
    bits = int.from_bytes(config[:2])
    return bits >> 7 & 0xF, bits >> 3 & 0xF
