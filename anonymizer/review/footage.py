"""Any frame of an input, by number, for the page to show. Pictures never leave memory."""

from collections import OrderedDict
from collections.abc import Iterator
from threading import Lock

from anonymizer.core.boxes import Pixels
from anonymizer.core.frame import Frame
from anonymizer.errors import InputError
from anonymizer.media.frames import FrameIndex

CACHE_BYTES = 200_000_000
SEEK_BEYOND_FRAMES = 90
CACHED_BEHIND = 12  # So that stepping backwards does not seek at every step.


class Footage:
    """One decoder. It is quickest when frames are asked for in order."""

    def __init__(self, index: FrameIndex, name: str) -> None:
        self._index, self._name = index, name
        self._lock = Lock()
        self._cache: OrderedDict[int, Pixels] = OrderedDict()
        self._frames: Iterator[tuple[int, Frame]] = iter(())
        self._next: int | None = None

    def rgb(self, number: int) -> Pixels:
        """Shared with the cache: copy it before painting."""
        with self._lock:
            if number not in self._cache:
                if self._must_seek(number):
                    self._frames = self._index.frames_from(number)
                self._read_up_to(number)
            self._cache.move_to_end(number)
            return self._cache[number]

    def _must_seek(self, number: int) -> bool:
        if self._next is None or number < self._next:
            return True
        return self._index.can_seek and number > self._next + SEEK_BEYOND_FRAMES

    def _read_up_to(self, wanted: int) -> None:
        self._next = None
        for number, frame in self._frames:
            if number > wanted - CACHED_BEHIND:
                self._cache[number] = rgb = frame.rgb()
                self._cache.move_to_end(number)
                while len(self._cache) > max(CACHE_BYTES // rgb.nbytes, 1):
                    self._cache.popitem(last=False)
            if number == wanted:
                self._next = number + 1
                return
        raise InputError(f"{self._name}: frame {wanted} cannot be read; has the file changed?")
