"""Timestamps that always move forward, as muxers demand and recorders do not always write."""

import math
from fractions import Fraction

from av import AVRational

RESTART_S = Fraction(1, 2)  # A longer step back is a new recording, joined on to the last.
LEAST_STEP_S = Fraction(1, 1000)  # Matroska's resolution.


def exact(ratio: AVRational | Fraction | int) -> Fraction:
    """FFmpeg's own ratios overflow, and mix badly with other numbers."""
    return Fraction(ratio.numerator, ratio.denominator)


class Clock:
    """Passes a stream's timestamps through untouched for as long as they rise."""

    def __init__(self, time_base: Fraction) -> None:
        self._restart = RESTART_S / time_base
        self._least_step = math.ceil(LEAST_STEP_S / time_base)
        self._offset = 0
        self._last: int | None = None
        self._expected = 0

    def stamp(self, stated: int | None, duration: int) -> int:
        now = self._expected if stated is None else stated + self._offset
        if self._last is not None and self._last - now > self._restart:
            self._offset += self._expected - now
            now = self._expected
        elif self._last is not None and now <= self._last:
            # Packets that are shorter than a tick, as TrueHD's in Matroska, rightly share one.
            now = self._last + (self._least_step if duration else 0)
        self._last = now
        self._expected = now + max(duration, self._least_step)
        return now
