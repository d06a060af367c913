"""The frames that have a say in the next decision, and the shots that they belong to."""

from collections.abc import Iterator
from dataclasses import dataclass

from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from anonymizer.analysis.tracking.schedule import Visit
from anonymizer.core.frame import Frame

LOOK_AHEAD_S, MEMORY_S = 0.6, 1.0
MOST_FRAMES_EACH_WAY = 150  # Bounds memory above 250 frames a second.
FLASH_S = 0.3  # A scene that returns this soon was never cut.


@dataclass
class Entry:
    """What is kept of a frame. `motion` leads into it; `is_whole` says that all was examined."""

    time_s: float
    shown_s: float
    thumbnail: Thumbnail
    motion: Motion | None
    is_whole: bool
    shot: int = 0


class Timeline:
    """`entries[current]` is the first frame that is not yet decided."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.current = 0

    @property
    def now(self) -> Entry:
        return self.entries[self.current]

    def add[F: Frame](self, visit: Visit[F]) -> None:
        entry = Entry(
            visit.frame.time_s, visit.shown_s, visit.thumbnail, visit.motion, visit.is_whole
        )
        if entry.motion:
            entry.shot = self.entries[-1].shot
            if not (entry.motion.same_scene or self._undo_flash(entry)):
                entry.shot += 1
        self.entries.append(entry)

    def advance(self, until_s: float) -> Iterator[int]:
        """Make each frame up to that time current, and yield how many old ones that dropped."""
        while self.current < len(self.entries) and (
            self.now.time_s <= until_s + 1e-6
            or len(self.entries) - self.current > MOST_FRAMES_EACH_WAY
        ):
            yield self._forget()
            self.current += 1

    def _forget(self) -> int:
        now = self.now
        stale = sum(
            entry.shot != now.shot or entry.time_s < now.time_s - MEMORY_S
            for entry in self.entries[: self.current]
        )
        stale = max(stale, self.current - MOST_FRAMES_EACH_WAY)
        del self.entries[:stale]
        self.current -= stale
        return stale

    def _undo_flash(self, entry: Entry) -> bool:
        """If `entry` carries on a scene that was cut just now, make it all one shot again."""
        for index in reversed(range(max(self.current - 1, 0), len(self.entries) - 1)):
            before, after = self.entries[index : index + 2]
            if entry.time_s - after.time_s > FLASH_S:
                break
            if before.shot != after.shot:
                across = Motion(before.thumbnail, entry.thumbnail)
                if across.same_scene:
                    for later in (*self.entries[index:], entry):
                        later.shot = before.shot
                    entry.motion = across
                    return True
        return False
