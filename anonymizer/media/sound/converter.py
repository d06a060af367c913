"""Re-encodes sound to one rate and layout, however its own change, and keeps it in time."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av import AudioFrame, AudioResampler, Packet
from av.audio.codeccontext import AudioCodecContext

from anonymizer.core.canvas import Samples

SLIP_S = 0.03  # Sound that is out by less is left to run on.
LONGEST_SILENCE_S = 10.0  # A longer gap is left to the timestamps.
BITS_PER_CHANNEL = 96_000
MUTE_MARGIN_S = SLIP_S + 0.03  # An encoder smears what it hears over one of its frames.

type Interval = tuple[float, float]
"""A start and an end, in seconds."""


class Converter:
    """With `gapless`, for containers without timestamps, the sound runs on from time zero."""

    def __init__(
        self,
        decoder: AudioCodecContext,
        encoder: AudioCodecContext,
        *,
        gapless: bool = False,
        muted: Sequence[Interval] = (),
    ) -> None:
        self._decoder, self._encoder, self._gapless = decoder, encoder, gapless
        self._rate, self._layout = encoder.sample_rate, encoder.layout
        encoder.bit_rate = min(BITS_PER_CHANNEL, 4 * self._rate) * self._layout.nb_channels
        encoder.time_base = Fraction(1, self._rate)
        margins = (-MUTE_MARGIN_S, MUTE_MARGIN_S)
        self._muted = (np.reshape(muted, (-1, 2)) + margins) * self._rate
        self._resampler: AudioResampler | None = None
        self._ready_for: object = None
        self._next: int | None = 0 if gapless else None
        self._usual_duration: int | None = None
        self._follows_at: int | None = None
        self.decoded = self.undecodable = 0

    def convert(self, packet: Packet[Any] | None) -> Iterator[Packet[Any]]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self.undecodable += 1
            self._follows_at = None
            return
        is_guessed = packet is not None and self._is_stamped_by_guess(packet)
        for frame in frames:
            self.decoded += 1
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if self._resampler is None or kind != self._ready_for:
                yield from self._resample(None)
                self._resampler = AudioResampler("flt", self._layout, self._rate)
                self._ready_for = kind
            yield from self._resample(frame, runs_on=is_guessed)

    def finish(self, until_s: float = 0) -> Iterator[Packet[Any]]:
        """`gapless` sound is padded to that time, because MXF drops frames that have none."""
        yield from self._resample(None)
        if self._gapless:
            yield from self._silence_until(round(until_s * self._rate))
        yield from self._encoder.encode(None)

    def _is_stamped_by_guess(self, packet: Packet[Any]) -> bool:
        """Between a broadcast's sparse timestamps, FFmpeg counts on at the track's first rate."""
        self._usual_duration = self._usual_duration or packet.duration
        expected, self._follows_at = self._follows_at, None
        if packet.pts is not None and packet.duration and packet.duration == self._usual_duration:
            self._follows_at = packet.pts + packet.duration
        return expected is not None and packet.pts is not None and abs(packet.pts - expected) <= 1

    def _resample(self, frame: AudioFrame | None, *, runs_on: bool = True) -> Iterator[Packet[Any]]:
        for part in self._resampler.resample(frame) if self._resampler else ():
            due = round(part.time * self._rate) if part.time is not None else self._next or 0
            gap_s = 0.0
            if self._next is not None and not (runs_on and self._next):
                gap_s = (due - self._next) / self._rate
            if self._next is None or (gap_s > LONGEST_SILENCE_S and not self._gapless):
                self._next = due
            elif gap_s > SLIP_S:
                yield from self._silence_until(due)
            samples = part.to_ndarray()
            if gap_s < -SLIP_S:  # It overlaps what is already written.
                samples = samples[:, (self._next - due) * self._layout.nb_channels :]
            yield from self._encode(samples)

    def _silence_until(self, end: int) -> Iterator[Packet[Any]]:
        while (count := min(end - (self._next or 0), self._rate)) > 0:
            yield from self._encode(np.zeros((1, count * self._layout.nb_channels), np.float32))

    def _with_silences(self, interleaved: Samples) -> Samples:
        by_channel = interleaved.reshape(-1, self._layout.nb_channels).copy()
        spans = (self._muted - (self._next or 0)).clip(0, len(by_channel)).astype(int)
        for start, end in spans[spans[:, 0] < spans[:, 1]]:
            by_channel[start:end] = 0
        return by_channel.reshape(1, -1)

    def _encode(self, interleaved: Samples) -> list[Packet[Any]]:
        if not interleaved.size:
            return []
        frame = AudioFrame.from_ndarray(self._with_silences(interleaved), "flt", self._layout)
        frame.sample_rate = self._rate
        frame.time_base = Fraction(1, self._rate)
        frame.pts = self._next or 0
        self._next = frame.pts + frame.samples
        return self._encoder.encode(frame)
