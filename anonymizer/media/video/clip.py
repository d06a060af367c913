"""A video, as a source of frames and of the outputs that can be made from them."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import av
from av.audio.stream import AudioStream

from anonymizer.media.formats import STANDARD_STREAM, suffix_of
from anonymizer.media.inventory import Inventory
from anonymizer.media.sound.converter import Interval
from anonymizer.media.sound.tracks import sound_track
from anonymizer.media.video import streams, tags
from anonymizer.media.video.account import OptionalParts, note_fates, parts_written
from anonymizer.media.video.demuxer import Demuxer
from anonymizer.media.video.destination import MUXERS, Destination, muxer_for, reserving
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.frame import VideoFrame
from anonymizer.media.video.gps import gps_logs, gps_track
from anonymizer.media.video.matte import Matte, writing_matte
from anonymizer.media.video.reader import VideoReader
from anonymizer.media.video.sink import Track, VideoSink
from anonymizer.media.video.tuning import Wishes
from anonymizer.media.video.writer import VideoWriter
from anonymizer.settings import Settings


class Clip:
    is_in_memory = False

    def __init__(self, source: Path | str, settings: Settings, *, keep_sound: bool) -> None:
        self.inventory, self._settings = Inventory(), settings
        self._demuxer = Demuxer(source, self.inventory, salvage=settings.salvage)
        self.name, self.live = self._demuxer.name, self._demuxer.live
        container = self._demuxer.container
        try:
            self._sounds: list[AudioStream] = list(container.streams.audio) if keep_sound else []
            self._logs = gps_logs(self._demuxer) if settings.keep_gps else []
            others = [*self._sounds, *(log.stream for log in self._logs)]
            self._reader = VideoReader(self._demuxer, self.inventory, others)
        except BaseException:
            self._demuxer.close()
            raise
        self._traits = self._reader.traits
        self._tags = tags.tags_of(container)
        self.start_s = self._traits.start_s
        self.duration_s = (container.duration or 0) / av.time_base
        """As the container states it; 0 if it does not."""

    @property
    def expected_frames(self) -> int | None:
        return self._reader.stream.frames or round(self.duration_s * self._traits.rate) or None

    @property
    def dropped_frames(self) -> int:
        return self._reader.dropped

    @property
    def stores_presentation_times(self) -> bool:
        is_reordered = self._reader.stream.codec_context.has_b_frames
        return bool(self.duration_s) and not (self._demuxer.kind == "avi" and is_reordered)

    def seek(self, time_s: float) -> None:
        """Make `frames` begin at a key frame near that time. Some formats land after it."""
        self._reader.seek(time_s)

    def frames(self) -> Generator[VideoFrame]:
        return self._reader.frames()

    @contextmanager
    def writing(
        self, target: Path | str, threads: int, muted: Sequence[Interval] = ()
    ) -> Iterator[VideoSink]:
        settings = self._settings
        encoding = self._encoding(muxer := self._muxer(target))
        kept_tags = self._tags_to_keep(encoding)
        with (
            reserving(target, muxer, live=self.live, overwrite=settings.overwrite) as destination,
            VideoWriter(destination, self._traits, encoding, kept_tags, threads) as writer,
        ):
            tracks = self._add_tracks(destination, writer, muted)
            writer.start()
            sink = VideoSink(destination, writer, tracks, self._reader.backlog, self._reader.skim())
            yield sink
            sink.finish()
            meant = OptionalParts.of(self._traits, kept_tags)
            written = parts_written(destination, encoding, writer.layout, meant)
        self._note_tracks(encoding, writer, tracks)
        note_fates(self.inventory, OptionalParts.of(self._traits, self._tags), meant, written)

    def writing_matte(self, target: Path) -> AbstractContextManager[Matte]:
        muxer = muxer_for(target, self.name)
        timecode = tags.timecode(self._tags)
        overwrite = self._settings.overwrite
        return writing_matte(
            target, muxer, self._traits, timecode, live=self.live, overwrite=overwrite
        )

    def close(self) -> None:
        self._demuxer.close()
        self._reader.backlog.close()

    def _muxer(self, target: Path | str) -> str:
        """An ending has the say, so that a settings file's `format` misnames no file."""
        if target == STANDARD_STREAM:
            return self._settings.format or "matroska"
        return MUXERS.get(suffix_of(target), self._settings.format) or muxer_for(target, self.name)

    def _encoding(self, muxer: str) -> Encoding:
        settings = self._settings
        wishes = Wishes(settings.codec, settings.crf, settings.preset, self.live)
        return Encoding.choose(self._traits, muxer, wishes)

    def _tags_to_keep(self, encoding: Encoding) -> dict[str, str]:
        if self._settings.keep_metadata:
            return tags.plain_text(self._tags)
        kept = tags.position_and_time(self._tags) if self._settings.keep_gps else {}
        return kept | (tags.timecode(self._tags) if encoding.is_for_editing else {})

    def _add_tracks(
        self, destination: Destination, writer: VideoWriter, muted: Sequence[Interval]
    ) -> dict[int, Track]:
        output, origin_s = writer.container, writer.origin_s
        first_frame_s = self.start_s - origin_s
        muted = [(first_frame_s + start_s, first_frame_s + end_s) for start_s, end_s in muted]
        tracks: dict[int, Track | None] = {}
        with destination.blamed("cannot hold the input's other tracks"):
            for sound in self._sounds:
                tracks[sound.index] = sound_track(
                    sound, self._demuxer, output, origin_s, muted, self.inventory
                )
            for log in self._logs:
                tracks[log.stream.index] = gps_track(log, output)
        return {index: track for index, track in tracks.items() if track}

    def _note_tracks(
        self, encoding: Encoding, writer: VideoWriter, tracks: dict[int, Track]
    ) -> None:
        inventory, container, layout = self.inventory, self._demuxer.container, writer.layout
        inventory.warnings += encoding.warnings
        size = f"{layout.width}x{layout.height}"
        inventory.kept.append(f"video ({size}, {encoding.codec}, {encoding.pixel_format})")
        for stream in container.streams:
            track = tracks.get(stream.index)
            is_timecode = stream.type == "data" and "timecode" in stream.metadata
            if track and track.description:
                inventory.kept.append(track.description)
            elif stream.index != self._reader.stream.index and not is_timecode:
                inventory.remove(streams.describe(stream))
        if container.chapters():
            inventory.remove("chapters")
