"""One file's way through: read, analyse, render, write."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

from anonymizer.analysis.analyser import Analyser
from anonymizer.core.atomic import require_absent, where_written
from anonymizer.errors import InputError, InterruptedRunError
from anonymizer.media.formats import PHOTO_FORMATS, label, suffix_of
from anonymizer.media.source import MatteSink, Sink, Source, open_source
from anonymizer.plan.decision import Decided
from anonymizer.plan.edits import NO_EDITS
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.plan.pointing import (
    require_zones_begun,
    require_zones_inside,
    with_people_kept,
    with_zones,
)
from anonymizer.plan.recording import Recorder
from anonymizer.render.renderer import Policy, render
from anonymizer.run.exports.mattes import Mattes
from anonymizer.run.jobs import Job
from anonymizer.run.models import models_in, models_of, stored
from anonymizer.run.report import FileReport
from anonymizer.run.stages import Analysed, analyse, replay, write
from anonymizer.run.tally import Tally
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser

type Progress = Callable[[int, int | None], None]
"""Takes how many frames or files are done, and how many are expected."""


class Outcome(NamedTuple):
    report: FileReport
    plan: FilePlan | None = None


@dataclass(frozen=True)
class Extras:
    """What a run wants of each file besides its picture and its plan."""

    hashes: bool = False
    mattes: Mattes | None = None


@dataclass(frozen=True)
class Worker:
    """Does any one job of a run. Without an `analyser`, it loads one when it needs one.

    Setting `stop` finishes a live recording, and abandons anything else. A scout only analyses a
    file ahead of another worker.
    """

    settings: Settings
    analyser: Analyser | None = None
    records_plans: bool = False
    cores: int = 1
    stop: Event = field(default_factory=Event)
    extras: Extras = Extras()
    is_scout: bool = False

    def outputs(self, job: Job) -> list[Path]:
        """The files that the job writes."""
        return [path for path in (self._target(job), self._matte(job)) if isinstance(path, Path)]

    def run(
        self,
        job: Job,
        plan: FilePlan | None = None,
        progress: Progress | None = None,
        watch: Callable[[Decided], None] | None = None,
    ) -> Outcome:
        """The regions come from `plan`, or else from analysis. `watch` is told of each frame."""
        began, target = time.perf_counter(), self._target(job)
        if not self.settings.overwrite:
            for path in self.outputs(job):
                require_absent(path)
        report = FileReport(input=label(job.source), output=str(target) if target else None)
        plan = self._prepared(job, plan, report, progress)
        report.matte = str(self._matte(job)) if self.extras.mattes else None
        recorder = Recorder() if self.records_plans and not plan else None
        with closing(self._steps(job, plan, report, progress)) as steps:
            for decided in steps:
                if recorder:
                    recorder.step(decided.regions)
                if watch:
                    watch(decided)
        if recorder:
            sha256 = fingerprint(Path(job.source))
            recording = recorder.finish(job.name)
            plan = FilePlan(job.name, sha256, report.targets, recording, {}, stored(report.models))
        if self.extras.hashes:
            report.input_sha256 = plan.sha256 if plan else None
            _add_hashes(report, job)
        report.seconds = round(time.perf_counter() - began, 3)
        if not (self.records_plans and plan):
            return Outcome(report)
        return Outcome(report, replace(with_zones(plan, self.settings.zones), name=job.name))

    def decide(self, job: Job, plan: FilePlan | None = None) -> Generator[Decided]:
        """Each frame's decision, as the caller asks for it."""
        unwanted = FileReport(input=label(job.source), output=None)
        yield from self._steps(job, self._prepared(job, plan, unwanted, None), unwanted, None)

    def _target(self, job: Job) -> Path | str | None:
        return None if self.settings.detect_only else job.target

    def _matte(self, job: Job) -> Path | None:
        return self.extras.mattes.path(job) if self.extras.mattes else None

    def _prepared(
        self, job: Job, plan: FilePlan | None, report: FileReport, progress: Progress | None
    ) -> FilePlan | None:
        settings = self.settings
        missing = set(settings.target_names) - set(plan.targets) if plan else set()
        if missing and settings.targets:
            raise InputError(f"{job.source}: its plan was made without {', '.join(missing)}")
        if not settings.points:
            return plan
        # Who is at a point must be known from the first frame on.
        plan = plan or self._analysed_ahead(job, report, progress)
        return with_people_kept(plan, settings.points, settings.ratio)

    def _analysed_ahead(self, job: Job, report: FileReport, progress: Progress | None) -> FilePlan:
        settings = replace(self.settings, keep=(), zone=(), detect_only=True)
        scout = replace(self, settings=settings, records_plans=True, extras=Extras(), is_scout=True)
        scouted, plan = scout.run(job, None, progress)
        report.device = scouted.device
        assert plan is not None
        return plan

    def _steps(
        self, job: Job, plan: FilePlan | None, report: FileReport, progress: Progress | None
    ) -> Generator[Decided]:
        """Fills in the report. Outputs appear only if it is run to its end."""
        settings = self.settings
        target = self._target(job)
        edits = plan.edits if plan else NO_EDITS
        tally = Tally(report, settings.ratio, edits)
        matte_path = self._matte(job)
        with ExitStack() as stack:
            source = stack.enter_context(closing(self._open(job)))
            # Entered first, so that it appears only once the covered picture has.
            matte = stack.enter_context(source.writing_matte(matte_path)) if matte_path else None
            muted = plan.muted_s if plan else []
            writing = source.writing(target, self.cores, muted) if target else nullcontext()
            opened = source, stack.enter_context(writing), matte
            covered = self._covered(job, opened, plan, report, progress)
            for decided in stack.enter_context(closing(covered)):
                require_zones_inside(settings.zones, source.name, decided.regions.moment)
                tally.step(decided)
                yield decided
            if self.stop.is_set() and not source.live:
                raise InterruptedRunError(f"{source.name}: stopped before the end")
            if settings.zones and report.frames and not source.live:
                require_zones_begun(settings.zones, source.name, decided.regions.moment)
            tally.finish()
        _note_inventory(report, source)

    def _covered(
        self,
        job: Job,
        opened: tuple[Source, Sink | None, MatteSink | None],
        plan: FilePlan | None,
        report: FileReport,
        progress: Progress | None,
    ) -> Generator[Decided]:
        """Each frame's decision, once the frame is written."""
        source, sink, matte = opened
        policy = Policy.of(self.settings, plan.edits if plan else NO_EDITS)
        with closing(self._analysed(source, plan, report)) as analysed:
            for frame, decided in render(analysed, policy):
                write(frame, decided, sink, matte)
                yield decided
                if progress:
                    progress(report.frames, source.expected_frames)

    def _open(self, job: Job) -> Source:
        # Only the name of an output says that standard input is a photo, even if it is not written.
        named = self._matte(job) or job.target
        hint = named if suffix_of(named) in PHOTO_FORMATS else None
        return open_source(job.source, self.settings, self._target(job) or hint)

    def _analysed(self, source: Source, plan: FilePlan | None, report: FileReport) -> Analysed:
        if plan:
            report.targets = list(plan.targets)
            report.models = models_in(plan)
            return replay(source, plan.recording, self.stop)
        analyser = self.analyser or load_analyser(self.settings)
        report.device, report.targets = analyser.device, self.settings.target_names
        report.models = models_of(analyser, self.settings.calibration)
        return analyse(source, analyser, self.cores, self.stop)


def _add_hashes(report: FileReport, job: Job) -> None:
    """Those that it lacks. A stream has none."""
    if isinstance(job.source, Path) and not report.input_sha256:
        report.input_sha256 = fingerprint(job.source)
    if isinstance(job.target, Path) and report.output and not report.output_sha256:
        report.output_sha256 = fingerprint(where_written(job.target))
    if report.matte and not report.matte_sha256:
        report.matte_sha256 = fingerprint(where_written(Path(report.matte)))


def _note_inventory(report: FileReport, source: Source) -> None:
    inventory = source.inventory
    if report.output:
        report.kept, report.removed = inventory.kept, inventory.removed
    report.warnings, report.dropped_frames = inventory.warnings, source.dropped_frames
    if source.dropped_frames:
        report.warnings.append(f"could not keep up, and dropped {source.dropped_frames} frames")
