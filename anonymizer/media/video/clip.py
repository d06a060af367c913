"""A video, as a source of frames."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from anonymizer.core.atomic import writing
from anonymizer.media.formats import MUXERS, STANDARD_STREAM, suffix_of, wrong_ending
from anonymizer.media.inventory import Inventory
from anonymizer.media.video.frame import Layout, VideoFrame
from anonymizer.media.video.sink import VideoSink
from anonymizer.media.video.source import VideoSource
from anonymizer.settings import Settings


class Clip:
    is_in_memory = False

    def __init__(self, source: Path | str, settings: Settings, *, keep_sound: bool) -> None:
        self.inventory, self._settings = Inventory(), settings
        self._source = VideoSource(
            source, self.inventory, salvage=settings.salvage, keep_sound=keep_sound
        )
        self.name, self.live = self._source.name, self._source.live
        self.expected_frames = self._source.expected_frames
        self._layout = Layout(self._source.traits, "yuv420p")

    @property
    def dropped_frames(self) -> int:
        return self._source.dropped

    def frames(self) -> Generator[VideoFrame, None, None]:
        return self._layout.conform(self._source.frames())

    @contextmanager
    def writing(self, target: Path | str, threads: int) -> Iterator[VideoSink]:
        settings, muxer, path = self._settings, self._muxer(target), None
        with ExitStack() as stack:
            if isinstance(target, Path):
                path = stack.enter_context(writing(target, overwrite=settings.overwrite))
            name = str(target) if path else "standard output"
            sink = VideoSink(
                self._source, muxer, settings, self.inventory, path=path, name=name, threads=threads
            )
            stack.callback(sink.abandon)
            self._layout = sink.layout
            yield sink
            sink.finish()

    def close(self) -> None:
        self._source.__exit__()

    def _muxer(self, target: Path | str) -> str:
        if self._settings.format or target == STANDARD_STREAM:
            return self._settings.format or "matroska"
        if suffix_of(target) not in MUXERS:
            raise wrong_ending(self.name, target, "video", MUXERS)
        return MUXERS[suffix_of(target)]
