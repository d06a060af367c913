"""Small copies of a clip's frames, held in memory, to show at once while the real one decodes."""

import math
import time
from contextlib import closing, suppress
from threading import Event, Thread

from anonymizer.core.boxes import Pixels
from anonymizer.errors import InputError
from anonymizer.media.frames import FrameIndex
from anonymizer.review.pictures import from_jpeg, reduced, to_jpeg

DRAFT_PX, MOST_DRAFTS = 960, 2500  # About 200 MB of a crowd.
MOST_SKIMMED_FRAMES = 20_000  # Decoding more would keep a core busy for many minutes.
YIELD_S = 0.4


class Drafts:
    def __init__(self, index: FrameIndex, frames: int) -> None:
        self._index = index
        self._step = math.ceil(frames / MOST_DRAFTS)
        self._jpegs: list[bytes] = []
        self._closed, self._resume_s = Event(), 0.0
        self._skimmer = Thread(target=self._skim, daemon=True)
        if 1 < frames <= MOST_SKIMMED_FRAMES:
            self._skimmer.start()

    def near(self, frame: int) -> tuple[int, Pixels]:
        """That frame, or one shortly before it, or else the key frame before it."""
        if (place := frame // self._step) < len(self._jpegs):
            return place * self._step, from_jpeg(self._jpegs[place])
        with closing(self._index.frames_from(frame)) as frames:
            number, first = next(frames)
            return number, reduced(first.rgb(), DRAFT_PX)

    def give_way(self) -> None:
        """Leave the processor to playback for a moment."""
        self._resume_s = time.monotonic() + YIELD_S

    def close(self) -> None:
        self._closed.set()
        if self._skimmer.is_alive():
            self._skimmer.join()

    def _skim(self) -> None:
        # The player reports a frame that cannot be read, if it is ever asked for.
        with suppress(InputError), closing(self._index.frames_from(0)) as frames:
            for number, frame in frames:
                if number % self._step == 0:
                    self._jpegs.append(to_jpeg(reduced(frame.rgb(), DRAFT_PX)))
                while time.monotonic() < self._resume_s and not self._closed.is_set():
                    self._closed.wait(YIELD_S / 4)
                if self._closed.is_set():
                    return
