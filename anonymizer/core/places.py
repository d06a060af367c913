"""Places and times in a picture that a user types: a point to keep visible, a zone to cover."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from anonymizer.errors import SettingsError

LEAST_ZONE_PX = 2  # Anything smaller was meant as a share of the picture.
FURTHEST_PX = 100_000

_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_TIME = r"\s*((?:\d+:){0,2}(?:\d+(?:\.\d*)?|\.\d+))\s*s?\s*"

type Spelling = str | Sequence[float]
"""As on the command line, or the same numbers in a sequence."""


@dataclass(frozen=True)
class Point:
    """In displayed pixels, and seconds after the first frame."""

    x: float
    y: float
    time_s: float | None = None

    @classmethod
    def parse(cls, spelling: Spelling) -> Self:
        numbers = _numbers(spelling, f"{_NUMBER},{_NUMBER}(?:@{_TIME})?")
        if len(numbers) not in (2, 3):
            raise SettingsError(f"a point to keep is X,Y or X,Y@SECONDS, not {spelling!r}")
        return cls(*numbers)

    def __str__(self) -> str:
        place = f"{self.x:.10g},{self.y:.10g}"
        return place if self.time_s is None else f"{place}@{self.time_s:.10g}"


@dataclass(frozen=True)
class Zone:
    """In displayed pixels, and seconds after the first frame."""

    box: tuple[int, int, int, int]
    start_s: float = 0
    end_s: float = math.inf

    @classmethod
    def parse(cls, spelling: Spelling) -> Self:
        numbers = _numbers(spelling, f"{','.join([_NUMBER] * 4)}(?:@{_TIME}-(?:{_TIME})?)?")
        if len(numbers) not in (4, 5, 6):
            raise SettingsError(f"a zone is X1,Y1,X2,Y2 or X1,Y1,X2,Y2@START-END, not {spelling!r}")
        left, top, right, bottom, *times = numbers
        if (
            min(right - left, bottom - top) < LEAST_ZONE_PX
            or max(map(abs, numbers[:4])) > FURTHEST_PX
        ):
            raise SettingsError(
                f"zone {spelling!r}: give the top left corner and then the bottom right one, "
                f"in pixels up to {FURTHEST_PX:,} and at least {LEAST_ZONE_PX} apart"
            )
        zone = cls((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)), *times)
        if zone.end_s < zone.start_s:
            raise SettingsError(f"zone {spelling!r}: it ends before it begins")
        return zone

    def overlaps(self, time_s: float, until_s: float) -> bool:
        """Whether a frame that shows over that time needs the zone."""
        return time_s <= self.end_s and (time_s >= self.start_s or until_s > self.start_s)

    def __str__(self) -> str:
        end = f"{self.end_s:.10g}" if math.isfinite(self.end_s) else ""
        box = ",".join(map(str, self.box))
        return f"{box}@{self.start_s:.10g}-{end}" if self.start_s or end else box


def _numbers(spelling: Spelling, pattern: str) -> list[float]:
    """No numbers, if it is misspelt."""
    if isinstance(spelling, str):
        match = re.fullmatch(pattern, spelling)
        return [_sexagesimal(part) for part in match.groups() if part] if match else []
    try:
        numbers = [float(number) for number in spelling]
    except TypeError, ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _sexagesimal(text: str) -> float:
    """A plain number, or minutes and seconds as in `1:05.2`."""
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
