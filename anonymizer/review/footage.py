"""Any frame of an input, by number, for the page to show. Pictures never leave memory."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

from anonymizer.core.boxes import Pixels
from anonymizer.core.frame import Frame
from anonymizer.errors import InputError
from anonymizer.media.content import is_photo
from anonymizer.media.frames import open_frames
from anonymizer.media.inventory import Inventory
from anonymizer.media.video.source import VideoSource

CACHE_BYTES = 200_000_000
SEEK_BEYOND_FRAMES = 90
CACHED_BEHIND = 12  # So that stepping backwards does not seek at every step.
TIMELINE_TOLERANCE_S = 0.5


class Footage:
    """`times_ms` are the plan's, counted from the first frame."""

    def __init__(self, path: Path, times_ms: list[int]) -> None:
        self._path, self._times_ms = path, times_ms
        self._lock = Lock()
        self._cache: OrderedDict[int, Pixels] = OrderedDict()
        self._frames: Iterator[tuple[int, Frame]] = iter(())
        self._next = len(times_ms)
        self._start_s, self._seekable = 0.0, False
        if not is_photo(path):
            with VideoSource(path, Inventory(), salvage=True, keep_sound=False) as source:
                self._start_s = next(source.frames()).time
                # Where timestamps had to be mended, the file's own do not identify a frame.
                unbroken = source.duration_s > times_ms[-1] / 1000 - TIMELINE_TOLERANCE_S
                self._seekable = unbroken and source.stores_presentation_times

    def rgb(self, index: int) -> Pixels:
        """Shared with the cache: copy it before painting."""
        with self._lock:
            if index not in self._cache:
                if index < self._next or (
                    self._seekable and index > self._next + SEEK_BEYOND_FRAMES
                ):
                    self._frames = self._numbered_from(index)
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

    def _numbered_from(self, index: int) -> Iterator[tuple[int, Frame]]:
        """Frames from `index` or earlier. Demuxers may land late, so try ever further back."""
        back_s = 0.0
        while self._seekable and (wanted_s := self._times_ms[index] / 1000 - back_s) > 0:
            frames = open_frames(self._path, salvage=True, from_s=self._start_s + wanted_s)
            if (first := next(frames, None)) is not None:
                time_ms = round(1000 * (first.time_s - self._start_s))
                number = bisect_left(self._times_ms, time_ms)
                if number <= index and self._times_ms[number] == time_ms:
                    yield number, first
                    yield from enumerate(frames, number + 1)
                    return
            back_s = 2 * back_s + 1
        yield from enumerate(open_frames(self._path, salvage=True))
