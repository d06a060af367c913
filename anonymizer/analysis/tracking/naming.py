"""The numbers that tracks go by. One gets a new number wherever it may pass to someone else."""

from collections.abc import Iterator
from dataclasses import dataclass

from anonymizer.core.boxes import Flags
from anonymizer.core.columns import Integers
from anonymizer.core.regions import Moment

IDENTITY_S = 0.5  # Unseen for longer, a face may come back as someone else's.
FORGOTTEN_S = 2.0


@dataclass
class _Name:
    number: int
    crossing: bool
    seen_s: float | None = None
    used_s: float = 0


class Names:
    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers, self._shot, self._swept_s = numbers, 0, 0.0
        self._by_serial: dict[int, _Name] = {}

    def of(self, serials: Integers, crossing: Flags, seen: Flags, moment: Moment) -> list[int]:
        """Numbers change at a cut, as a crossing begins or ends, and after an absence."""
        self._forget(moment)
        rows = zip(serials.tolist(), crossing.tolist(), seen.tolist(), strict=True)
        return [self._number(*row, moment.time_s) for row in rows]

    def _number(self, serial: int, crossing: bool, seen: bool, time_s: float) -> int:
        name = self._by_serial.get(serial)
        returns = seen and name and name.seen_s is not None and time_s - name.seen_s > IDENTITY_S
        if name is None or name.crossing != crossing or returns:
            last_seen_s = name.seen_s if name else None
            name = self._by_serial[serial] = _Name(next(self._numbers), crossing, last_seen_s)
        name.used_s = time_s
        if seen:
            name.seen_s = time_s
        return name.number

    def _forget(self, moment: Moment) -> None:
        if moment.shot != self._shot:
            self._shot, self._by_serial = moment.shot, {}
        elif moment.time_s - self._swept_s > FORGOTTEN_S:
            names = self._by_serial.items()
            self._by_serial = {serial: n for serial, n in names if n.used_s >= self._swept_s}
            self._swept_s = moment.time_s
