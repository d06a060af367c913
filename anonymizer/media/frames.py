"""The frames of any file, for analysis and display rather than for writing out."""

from bisect import bisect_left
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from anonymizer.core.frame import Frame
from anonymizer.media.source import open_source
from anonymizer.media.video.clip import Clip
from anonymizer.settings import Settings

TIMELINE_TOLERANCE_S = 0.5


def open_frames(path: Path, *, salvage: bool) -> Generator[Frame]:
    """A photo's pages or a video's frames."""
    with closing(open_source(path, Settings(salvage=salvage))) as source:
        yield from source.frames()


class FrameIndex:
    """Reaches a file's frames by number. `times_ms` has each one's time, counted from the first.

    Unless it `can_seek`, a file is read from its start each time. Without `salvage`, it is
    decoded on more cores.
    """

    def __init__(self, path: Path, times_ms: Sequence[int], *, salvage: bool = True) -> None:
        self._path = path
        self._times_ms = times_ms
        self._settings = Settings(salvage=salvage)
        with closing(open_source(path, self._settings)) as source:
            # Where timestamps had to be mended, the file's own do not identify a frame.
            self.can_seek = (
                isinstance(source, Clip)
                and source.stores_presentation_times
                and source.duration_s > times_ms[-1] / 1000 - TIMELINE_TOLERANCE_S
            )

    def frames_from(self, number: int) -> Generator[tuple[int, Frame]]:
        """Numbered frames up to the file's end, from that one or a key frame before it."""
        back_s = 0.0  # Demuxers may land late, so try ever further back.
        while self.can_seek and (wanted_s := self._times_ms[number] / 1000 - back_s) > 0:
            with closing(Clip(self._path, self._settings, keep_sound=False)) as clip:
                clip.seek(clip.start_s + wanted_s)
                frames = clip.frames()
                if first := next(frames, None):
                    time_ms = round(1000 * (first.time_s - clip.start_s))
                    landed = bisect_left(self._times_ms, time_ms)
                    if landed <= number and self._times_ms[landed] == time_ms:
                        yield landed, first
                        yield from enumerate(frames, landed + 1)
                        return
            back_s = 2 * back_s + 1
        yield from enumerate(open_frames(self._path, salvage=self._settings.salvage))
