"""Carries an audio track over: copied where the container takes it, converted where not."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av import Packet
from av.audio.stream import AudioStream
from av.container import OutputContainer

from anonymizer.errors import InputError
from anonymizer.media.clock import Clock

# These muxers accept any codec, and then write something that nothing can play.
ONLY_PLAYABLE = {
    "mpegts": {"aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "opus", "dts", "truehd"},
}
AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 64000, 88200, 96000)
BITS_PER_CHANNEL = 96_000


class SoundTrack:
    def __init__(self, source: AudioStream, output: OutputContainer, name: str) -> None:
        self._decoder, self._name = source.codec_context, name
        if self._decoder is None or not self._decoder.sample_rate:
            raise InputError(
                f"{name}: audio stream {source.index} cannot be read; --no-audio leaves it out"
            )
        self._clock = Clock(Fraction(source.time_base or 1))
        self.copied = _fits(source, output.format.name)
        self.stream = (
            output.add_stream_from_template(source) if self.copied else self._encoder(output)
        )
        self.stream.disposition = source.disposition
        if re.fullmatch("[a-z]{3}", source.language or ""):
            self.stream.metadata["language"] = str(source.language)
        codec = self._decoder.codec.canonical_name
        fate = "copied" if self.copied else f"converted to {self.stream.codec_context.name}"
        self.description = f"audio ({codec}, {fate})"

    def _encoder(self, output: OutputContainer) -> AudioStream:
        channels, rate = self._decoder.layout.nb_channels, self._decoder.sample_rate
        codec = "libopus" if output.format.name == "webm" else "aac"
        rate = rate if codec == "aac" and rate in AAC_RATES else 48000
        layout = self._decoder.layout.name
        if "channels" in layout or codec == "libopus":  # Encoders need to know which is which.
            layout = f"{channels}c"
        stream = output.add_stream(codec, rate, layout=layout)
        assert isinstance(stream, AudioStream)
        stream.codec_context.bit_rate = min(BITS_PER_CHANNEL, 4 * rate) * channels
        return stream

    def carry(self, packet: Packet[Any] | None) -> list[Packet[Any]]:
        """The packets to write for one that was read, or for the end of the track."""
        if packet is not None:
            packet.pts = packet.dts = self._clock.stamp(packet.pts, packet.duration or 0)
        if self.copied:
            if packet is None:
                return []
            packet.stream = self.stream
            return [packet]
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError as error:
            raise InputError(
                f"{self._name}: its sound is damaged ({error.strerror}); --no-audio leaves it out"
            ) from error
        ending = [None] if packet is None else []
        return [out for frame in [*frames, *ending] for out in self.stream.encode(frame)]


def _fits(source: AudioStream, muxer: str) -> bool:
    """Muxers' own lists are unreliable, so try it."""
    if muxer in ONLY_PLAYABLE:
        return source.codec_context.codec.canonical_name in ONLY_PLAYABLE[muxer]
    if muxer == "mp4" and source.codec_context.name.startswith("pcm"):
        return False  # A recent addition to MP4 that few players know.
    with suppress(av.FFmpegError, ValueError), av.open(io.BytesIO(), "w", format=muxer) as trial:
        trial.add_stream_from_template(source)
        trial.start_encoding()
        return True
    return False
