"""Any frame of an input, by number, for the page to show. Pictures never leave memory."""

from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

from anonymizer.core.boxes import Pixels
from anonymizer.core.frame import Frame
from anonymizer.errors import InputError
from anonymizer.media.frames import FrameIndex

CACHE_BYTES = 200_000_000
SEEK_BEYOND_FRAMES = 90
CACHED_BEHIND = 12  # So that stepping backwards does not seek at every step.


class Footage:
    """`times_ms` are the plan's, counted from the first frame."""

    def __init__(self, path: Path, times_ms: list[int]) -> None:
        self._path = path
        self._lock = Lock()
        self._cache: OrderedDict[int, Pixels] = OrderedDict()
        self._frames: Iterator[tuple[int, Frame]] = iter(())
        self._next = len(times_ms)
        self._index = FrameIndex(path, times_ms)

    def rgb(self, index: int) -> Pixels:
        """Shared with the cache: copy it before painting."""
        with self._lock:
            if index not in self._cache:
                if index < self._next or (
                    self._index.can_seek and index > self._next + SEEK_BEYOND_FRAMES
                ):
                    self._frames = self._index.frames_from(index)
                self._read_up_to(index)
            self._cache.move_to_end(index)
            return self._cache[index]

    def _read_up_to(self, index: int) -> None:
        for number, frame in self._frames:
            self._next = number + 1
            if number > index - CACHED_BEHIND:
                self._cache[number] = rgb = frame.rgb()
                while len(self._cache) > max(CACHE_BYTES // rgb.nbytes, 1):
                    self._cache.popitem(last=False)
            if number == index:
                return
        raise InputError(f"{self._path}: frame {index} cannot be read; has the file changed?")
