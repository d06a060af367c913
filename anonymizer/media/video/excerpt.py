"""A stretch of a video, read apart from the rest, and encoded as pieces of its outputs."""

import zlib
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from anonymizer.errors import UnsplittableError
from anonymizer.media.video import matte
from anonymizer.media.video.backlog import Backlog
from anonymizer.media.video.clip import Clip
from anonymizer.media.video.destination import Destination, muxer_for
from anonymizer.media.video.frame import VideoFrame
from anonymizer.media.video.index import Stretch
from anonymizer.media.video.sink import VideoSink
from anonymizer.media.video.writer import PieceWriter
from anonymizer.settings import Settings


class Excerpt(Clip):
    """`checksums` are those of the frames at the `checked` places in the stretch, once read."""

    def __init__(
        self, source: Path, settings: Settings, stretch: Stretch, checked: Collection[int]
    ) -> None:
        super().__init__(source, replace(settings, salvage=False), keep_sound=False)
        self._stretch, self._checked = stretch, checked
        self.checksums: list[int] = []

    def frames(self) -> Generator[VideoFrame]:
        stretch = self._stretch
        if stretch.key is not None:
            self._reader.begin_at(stretch.key)
        frames = self._reader.frames()
        if not stretch.is_first:
            frames = (frame for frame in frames if (frame.pts or 0) >= stretch.stamps[0])
        for place, stamp in enumerate([*stretch.stamps.tolist(), stretch.following]):
            frame = next(frames, None)
            if (frame and frame.pts) != stamp:
                raise UnsplittableError(f"{self.name}: its frames do not follow its packets")
            if frame and place < len(stretch.stamps):
                if place in self._checked:
                    self.checksums.append(zlib.crc32(frame.grey().tobytes()))
                yield frame

    @contextmanager
    def writing_piece(self, piece: Path, target: Path, threads: int) -> Iterator[VideoSink]:
        encoding = self._encoding(muxer := self._muxer(target))
        destination = Destination(piece, str(target), muxer)
        with PieceWriter(destination, self._traits, encoding, {}, threads) as writer:
            writer.start()
            yield (sink := VideoSink(destination, writer, {}, Backlog(), iter(())))
            sink.finish()

    @contextmanager
    def writing_matte_piece(self, piece: Path, target: Path) -> Iterator[matte.Matte]:
        destination = Destination(piece, str(target), muxer_for(target, self.name))
        with matte.encoding_matte(PieceWriter, destination, self._traits, {}) as written:
            yield written
