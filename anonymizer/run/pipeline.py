"""One file's way through: read, find faces, decide, cover, write."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from anonymizer.analysis.finder import LIVE, RECORDED, FaceFinder, Pace
from anonymizer.core.atomic import require_absent
from anonymizer.core.faces import Faces
from anonymizer.core.frame import AnyFrame
from anonymizer.core.threads import in_background
from anonymizer.errors import InputError, InterruptedRunError
from anonymizer.media.formats import label
from anonymizer.media.source import open_source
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
        self._report = FileReport(input=label(self.job.source), output=str(self.job.target))

    def run(self) -> FileReport:
        began, job, report = time.perf_counter(), self.job, self._report
        if isinstance(job.target, Path) and not self.settings.overwrite:
            require_absent(job.target)
        with (
            closing(open_source(job.source, self.settings, job.target)) as source,
            source.writing(job.target, self.cores) as sink,
        ):
            frames = source.frames()
            analysed = (
                self._analysed(frames)
                if source.is_in_memory
                else self._in_stages(frames, live=source.live)
            )
            with closing(analysed):
                for frame in self._covered(analysed, source.expected_frames):
                    sink.write(frame)
            if not source.live:
                self._require_not_stopped()
        inventory = source.inventory
        if dropped := source.dropped_frames:
            report.dropped_frames = dropped
            inventory.warnings.append(f"could not keep up, and dropped {dropped} frames")
        report.kept, report.removed, report.warnings = (
            inventory.kept,
            inventory.removed,
            inventory.warnings,
        )
        report.device = self.origin.ensemble.device if isinstance(self.origin, FaceFinder) else None
        report.seconds = round(time.perf_counter() - began, 3)
        return report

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
                tracks.update(masks.key[masks.key > 0].tolist())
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
