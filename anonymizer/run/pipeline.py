"""One file's way through: read, find faces, decide, cover, write."""

import io
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from anonymizer.analysis.finder import LIVE, RECORDED, FaceFinder, Pace
from anonymizer.core.atomic import require_absent, write_whole, writing
from anonymizer.core.faces import Faces
from anonymizer.core.frame import AnyFrame
from anonymizer.core.threads import in_background
from anonymizer.errors import InputError, InterruptedRunError, OutputError
from anonymizer.media.formats import MUXERS, PHOTO_FORMATS, STANDARD_STREAM, label, suffix_of
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo import reader as photo
from anonymizer.media.photo.writer import save_photo
from anonymizer.plan.decision import Decision
from anonymizer.plan.doubts import DoubtFinder
from anonymizer.plan.storage import FilePlan, Recorder
from anonymizer.render.painter import Painter
from anonymizer.run.jobs import Job
from anonymizer.run.report import FileReport
from anonymizer.settings import Settings

Progress = Callable[[int, int | None], None]
"""Takes how many frames or files are done, and how many are expected."""

QUEUE_DEPTH = 2


@dataclass
class Pipeline:
    """Faces come from `origin`: detectors, or a plan. Each pipeline runs once.

    Setting `stop` finishes a live recording, and abandons anything else.
    """

    job: Job
    origin: FaceFinder | FilePlan
    settings: Settings
    cost_ratio: float
    cores: int = 1
    recorder: Recorder | None = None
    progress: Progress | None = None
    stop: Event = field(default_factory=Event)

    def __post_init__(self) -> None:
        self._inventory = Inventory()
        self._report = FileReport(input=label(self.job.source), output=str(self.job.target))

    def run(self) -> FileReport:
        began, job, report = time.perf_counter(), self.job, self._report
        if isinstance(job.target, Path) and not self.settings.overwrite:
            require_absent(job.target)
        if isinstance(job.source, Path) and photo.is_photo(job.source):
            self._photo(photo.read_bytes(job.source))
        elif job.source == STANDARD_STREAM and suffix_of(job.target) in PHOTO_FORMATS:
            self._photo(sys.stdin.buffer.read())
        else:
            self._video()
        inventory = self._inventory
        report.kept, report.removed, report.warnings = (
            inventory.kept,
            inventory.removed,
            inventory.warnings,
        )
        report.device = self.origin.ensemble.device if isinstance(self.origin, FaceFinder) else None
        report.seconds = round(time.perf_counter() - began, 3)
        return report

    def _photo(self, data: bytes) -> None:
        name, target = self._report.input, self.job.target
        picture = photo.Photo.read(data, name, salvage=self.settings.salvage)
        kind = picture.format if target == STANDARD_STREAM else PHOTO_FORMATS.get(suffix_of(target))
        if kind is None:
            raise _wrong_ending(self.job, "photo", PHOTO_FORMATS)
        analysed = self._analysed(picture.pages)
        for _ in self._covered(analysed, len(picture.pages)):
            self._require_not_stopped()
        encoded, keep_tags = io.BytesIO(), self.settings.keep_metadata
        save_photo(picture, encoded, kind, str(target), self._inventory, keep_tags=keep_tags)
        if isinstance(target, Path):
            write_whole(target, encoded.getvalue(), overwrite=self.settings.overwrite)
        else:
            sys.stdout.buffer.write(encoded.getvalue())

    def _video(self) -> None:
        # Imported here, to spare a run on one photo the time that FFmpeg takes to load.
        from anonymizer.media.video.sink import VideoSink
        from anonymizer.media.video.source import VideoSource

        settings, target = self.settings, self.job.target
        with ExitStack() as stack:
            source = stack.enter_context(
                VideoSource(
                    self.job.source,
                    self._inventory,
                    salvage=settings.salvage,
                    keep_sound=settings.audio,
                )
            )
            muxer, path = self._muxer(), None
            if isinstance(target, Path):
                path = stack.enter_context(writing(target, overwrite=settings.overwrite))
            name = str(target) if path else "standard output"
            sink = VideoSink(
                source, muxer, settings, self._inventory, path=path, name=name, threads=self.cores
            )
            stack.callback(sink.abandon)

            analysed = self._in_stages(sink.layout.conform(source.frames()), live=source.live)
            for frame in self._covered(
                stack.enter_context(closing(analysed)), source.expected_frames
            ):
                sink.write(frame)
            if not source.live:
                self._require_not_stopped()
            sink.finish()
        if source.dropped:
            self._report.dropped_frames = source.dropped
            self._inventory.warnings.append(
                f"could not keep up, and dropped {source.dropped} frames"
            )

    def _in_stages(
        self, decoded: Generator[AnyFrame, None, None], *, live: bool
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        """Decoding and analysis each get a thread, and leave the caller's to cover and encode."""
        depth, pace = (1, LIVE) if live else (QUEUE_DEPTH, RECORDED)
        unwanted = Event()

        def analysis() -> Generator[tuple[AnyFrame, Faces], None, None]:
            frames = in_background(decoded, depth, lambda: unwanted.is_set() or self.stop.is_set())
            with closing(frames):
                yield from self._analysed(frames, pace)

        with closing(in_background(analysis(), depth)) as analysed:
            try:
                for item in analysed:  # noqa: UP028 - `yield from` would close it too soon.
                    yield item
            finally:
                unwanted.set()

    def _muxer(self) -> str:
        if self.settings.format or self.job.target == STANDARD_STREAM:
            return self.settings.format or "matroska"
        if suffix_of(self.job.target) not in MUXERS:
            raise _wrong_ending(self.job, "video", MUXERS)
        return MUXERS[suffix_of(self.job.target)]

    def _analysed(
        self, frames: Iterable[AnyFrame], pace: Pace = RECORDED
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        if isinstance(self.origin, FilePlan):
            return self._planned(frames, self.origin)
        return self.origin.find(frames, self.cores, pace)

    def _planned(
        self, frames: Iterable[AnyFrame], plan: FilePlan
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        planned = plan.faces()
        for frame in frames:
            faces = next(planned, None)
            if faces is None:
                raise InputError(f"{self._report.input}: it has more frames than its plan")
            yield frame, faces
        if next(planned, None) is not None and not self.stop.is_set():
            raise InputError(f"{self._report.input}: it has fewer frames than its plan")

    def _covered(
        self, analysed: Iterable[tuple[AnyFrame, Faces]], expected: int | None
    ) -> Iterator[AnyFrame]:
        report, doubts = self._report, DoubtFinder(self.cost_ratio)
        painter = Painter(self.settings.style, self.settings.rgb)
        planned = isinstance(self.origin, FilePlan)
        decision = self.origin.decision(self.cost_ratio) if planned else Decision(self.cost_ratio)  # type: ignore[union-attr]
        tracks: set[int] = set()
        start_s = None
        for frame, faces in analysed:
            start_s = frame.time_s if start_s is None else start_s
            time_s = frame.time_s - start_s
            if masks := decision.masks(faces, report.frames):
                painter.cover(frame.canvas(), masks, time_s)
                tracks.update(track for track, _, is_zone in masks if not is_zone)
                report.frames_with_faces += 1
            doubts.step(faces, time_s, frame.size)
            if self.recorder:
                self.recorder.step(faces, time_s, frame.size)
            report.frames += 1
            yield frame
            if self.progress:
                self.progress(report.frames, expected)
        report.faces, report.doubts = len(tracks), doubts.flush()

    def _require_not_stopped(self) -> None:
        if self.stop.is_set():
            raise InterruptedRunError(f"{self._report.input}: stopped before the end")


def _wrong_ending(job: Job, kind: str, endings: Iterable[str]) -> OutputError:
    remedy = f"name an output that ends in one of {' '.join(endings)}"
    return OutputError(f"{job.target}: {label(job.source)} is a {kind}; {remedy}")
