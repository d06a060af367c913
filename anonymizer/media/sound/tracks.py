"""Carries an audio track over: copied where the container takes it, converted where not."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import av
from av import Packet
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.rational import AVRational

from anonymizer.media.clock import Clock, exact
from anonymizer.media.inventory import Inventory
from anonymizer.media.sound import aac
from anonymizer.media.sound.converter import SLIP_S, Converter, Interval
from anonymizer.media.sound.edits import EditList
from anonymizer.media.video.demuxer import Demuxer
from anonymizer.media.video.destination import QUICKTIME_MUXERS, UNTIMED_MUXERS

# These muxers accept any codec, and then write something that nothing can play.
ONLY_PLAYABLE = {
    "mpegts": {"aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "opus", "dts", "truehd"},
}
ENCODERS = {"webm": "libopus", "mxf": "pcm_s24le"}
LOSSLESS_ENCODERS = dict.fromkeys(("mov", "matroska", "avi"), "pcm_s24le")
MOST_ENCODED_CHANNELS = 8


def sound_track(
    source: AudioStream,
    demuxer: Demuxer,
    output: OutputContainer,
    origin_s: float,
    muted: Sequence[Interval],
    inventory: Inventory,
) -> CopiedSound | ConvertedSound | None:
    """Adds the track to the output, unless it is unreadable.

    The output's times count from `origin_s`, and so do those of the spans that are `muted`.
    """
    decoder = source.codec_context
    if decoder is None or not decoder.sample_rate or not decoder.layout.nb_channels:
        inventory.warnings.append(f"audio stream {source.index} cannot be read, and is left out")
        return None
    fits = _can_be_copied(source, output.format.name, origin_s)
    if fits and not muted:
        return CopiedSound(source, demuxer, output, origin_s)
    is_lossless = fits and decoder.codec.lossless and not decoder.codec.lossy
    encoders = LOSSLESS_ENCODERS if is_lossless else {}
    encoder = (ENCODERS | encoders).get(output.format.name, "aac")
    return ConvertedSound(source, output, encoder, origin_s, muted, inventory)


class _Sound:
    def __init__(self, source: AudioStream, stream: AudioStream, origin_s: float) -> None:
        self._stream, self._codec = stream, source.codec_context.codec.canonical_name
        self._tick = exact(source.time_base or 1)
        self._origin = round(origin_s / self._tick)
        stream.disposition = source.disposition
        if re.fullmatch("[a-z]{3}", source.language or ""):
            stream.metadata["language"] = str(source.language)

    def _from_origin(self, packet: Packet[Any]) -> Packet[Any]:
        if packet.pts is not None:
            packet.pts = packet.dts = packet.pts - self._origin
        return packet


class CopiedSound(_Sound):
    def __init__(
        self, source: AudioStream, demuxer: Demuxer, output: OutputContainer, origin_s: float
    ) -> None:
        super().__init__(source, output.add_stream_from_template(source), origin_s)
        decoder, muxer = source.codec_context, output.format.name
        self._clock, self._is_empty = Clock(self._tick), True
        self._edits = EditList(decoder.sample_rate, is_restated=muxer in QUICKTIME_MUXERS)
        self._aac = None
        if self._codec == "aac" and muxer != "mpegts":
            self._aac = aac.SteadyAac(decoder, demuxer.first_packet(source))
            self._stream.codec_context.extradata = self._aac.config

    @property
    def description(self) -> str | None:
        fate = "copied"
        if self._aac and self._aac.has_converted:
            fate += "; converted where its channels or rate change"
        return None if self._is_empty else f"audio ({self._codec}, {fate})"

    def carry(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        for audible in self._edits.audible(packet):
            yield from self._stamped(self._aac.carry(audible) if self._aac else [audible])

    def finish(self, picture_end_s: float) -> Iterator[Packet[Any]]:
        return self._stamped(self._aac.finish() if self._aac else [])

    def _stamped(self, packets: Iterable[Packet[Any]]) -> Iterator[Packet[Any]]:
        for packet in packets:
            if packet.time_base != self._tick:
                packet.rescale_ts(AVRational(self._tick.numerator, self._tick.denominator))
            packet.pts = self._clock.stamp(packet.pts, packet.duration or 0)
            packet.stream = self._stream
            self._is_empty = False
            yield self._from_origin(packet)


class ConvertedSound(_Sound):
    def __init__(
        self,
        source: AudioStream,
        output: OutputContainer,
        encoder: str,
        origin_s: float,
        muted: Sequence[Interval],
        inventory: Inventory,
    ) -> None:
        decoder, muxer = source.codec_context, output.format.name
        self._encoder, self._index, self._inventory = encoder, source.index, inventory
        self._is_muted = bool(muted)
        is_rate_kept = muxer not in ENCODERS and decoder.sample_rate in aac.RATES
        rate = decoder.sample_rate if is_rate_kept else 48000
        layout = _encodable_layout(decoder.layout, self._encoder, rate)
        if layout.nb_channels < decoder.layout.nb_channels:
            inventory.warnings.append(
                f"audio stream {source.index} is mixed down to {layout.nb_channels} channels"
            )
        stream = output.add_stream(self._encoder, rate, layout=layout)
        assert isinstance(stream, AudioStream)
        super().__init__(source, stream, origin_s)
        self._converter = Converter(
            decoder, stream.codec_context, gapless=muxer in UNTIMED_MUXERS, muted=muted
        )

    @property
    def description(self) -> str | None:
        fate = f"converted to {self._encoder}"
        if self._is_muted:
            fate += ", muted in places"
        return f"audio ({self._codec}, {fate})" if self._converter.decoded else None

    def carry(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        return self._addressed(self._converter.convert(self._from_origin(packet)))

    def finish(self, picture_end_s: float) -> Iterator[Packet[Any]]:
        yield from self._addressed(self._converter.convert(None))
        yield from self._addressed(self._converter.finish(picture_end_s))
        if count := self._converter.undecodable:
            self._inventory.warnings.append(
                f"audio stream {self._index} is silent where {count} packets cannot be decoded"
            )

    def _addressed(self, packets: Iterable[Packet[Any]]) -> Iterator[Packet[Any]]:
        for packet in packets:
            packet.stream = self._stream
            yield packet


def _can_be_copied(source: AudioStream, muxer: str, origin_s: float) -> bool:
    """Muxers' own lists are unreliable, so try it."""
    codec = source.codec_context.codec.canonical_name
    start_s = float((source.start_time or 0) * (source.time_base or 0))
    if muxer in ONLY_PLAYABLE:
        return codec in ONLY_PLAYABLE[muxer]
    if muxer == "mxf" or (muxer in UNTIMED_MUXERS and abs(start_s - origin_s) > SLIP_S):
        return False  # It must be padded or cut to fit the picture.
    if muxer == "mp4" and codec.startswith("pcm"):
        return False  # A recent addition to MP4 that few players know.
    with suppress(av.FFmpegError, ValueError), av.open(io.BytesIO(), "w", format=muxer) as trial:
        trial.add_stream_from_template(source)
        trial.start_encoding()
        return True
    return False


def _encodable_layout(own: av.AudioLayout, codec: str, rate: int) -> av.AudioLayout:
    """The track's own layout, or else the usual one for as many channels as the encoder takes."""
    counts = range(min(own.nb_channels, MOST_ENCODED_CHANNELS), 0, -1)
    named = [] if "channels" in own.name and not codec.startswith("pcm") else [own.name]
    for name in (*named, *(f"{count}c" for count in counts)):
        trial = av.CodecContext.create(codec, "w")
        assert isinstance(trial, av.AudioCodecContext)
        assert trial.codec.audio_formats
        trial.sample_rate, trial.layout, trial.format = rate, name, trial.codec.audio_formats[0]
        with suppress(av.FFmpegError):
            trial.open()
            return av.AudioLayout(name)
    raise ValueError(f"{codec} takes no layout like {own.name}")
