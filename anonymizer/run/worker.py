"""One file's way through: read, analyse, render, write."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

from anonymizer.analysis.analyser import Analyser
from anonymizer.core.atomic import require_absent
from anonymizer.errors import InputError, InterruptedRunError
from anonymizer.media.formats import label
from anonymizer.media.source import Source, open_source
from anonymizer.plan.edits import NO_EDITS
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.plan.pointing import with_people_kept, with_zones
from anonymizer.plan.recording import Recorder
from anonymizer.render.renderer import Policy, render
from anonymizer.run.jobs import Job
from anonymizer.run.report import FileReport
from anonymizer.run.stages import Analysed, analyse, replay
from anonymizer.run.tally import Tally
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser

Progress = Callable[[int, int | None], None]
"""Takes how many frames or files are done, and how many are expected."""


class Outcome(NamedTuple):
    report: FileReport
    plan: FilePlan | None = None


@dataclass(frozen=True)
class Worker:
    """Does any one job of a run. Without an `analyser`, it loads one when it needs one.

    Setting `stop` finishes a live recording, and abandons anything else.
    """

    settings: Settings
    analyser: Analyser | None = None
    records_plans: bool = False
    cores: int = 1
    stop: Event = field(default_factory=Event)

    def run(
        self, job: Job, plan: FilePlan | None = None, progress: Progress | None = None
    ) -> Outcome:
        """The regions come from `plan`, or else from analysis."""
        began, settings = time.perf_counter(), self.settings
        if isinstance(job.target, Path) and not (settings.overwrite or settings.detect_only):
            require_absent(job.target)
        if (
            plan
            and (missing := set(settings.target_names) - set(plan.targets))
            and settings.targets
        ):
            raise InputError(f"{job.source}: its plan was made without {', '.join(missing)}")
        if settings.points:
            # Who is at a point must be known from the first frame on.
            plan = plan or self._analysed_ahead(job, progress)
            plan = with_people_kept(plan, settings.points, settings.ratio)
        report = FileReport(input=label(job.source), output=str(job.target))
        plan = self._process(job, plan, report, progress)
        report.seconds = round(time.perf_counter() - began, 3)
        return Outcome(
            report, with_zones(plan, settings.zones) if self.records_plans and plan else None
        )

    def _analysed_ahead(self, job: Job, progress: Progress | None) -> FilePlan:
        settings = replace(self.settings, keep=(), zone=(), detect_only=True)
        plan = replace(self, settings=settings, records_plans=True).run(job, None, progress).plan
        assert plan is not None
        return plan

    def _process(
        self, job: Job, plan: FilePlan | None, report: FileReport, progress: Progress | None
    ) -> FilePlan | None:
        """Fill in the report, and return the plan that was followed or made."""
        settings, tally = self.settings, Tally(report, self.settings.ratio)
        target = None if settings.detect_only else job.target
        recorder = Recorder() if self.records_plans and not plan else None
        with ExitStack() as stack:
            source = stack.enter_context(closing(open_source(job.source, settings, target)))
            sink = stack.enter_context(source.writing(target, self.cores)) if target else None
            analysed = stack.enter_context(closing(self._analysed(source, plan, report)))
            for frame, decided in render(
                analysed, Policy.of(settings, plan.edits if plan else NO_EDITS)
            ):
                if sink:
                    sink.write(frame)
                if recorder:
                    recorder.step(decided.regions)
                tally.step(decided)
                if progress:
                    progress(report.frames, source.expected_frames)
            if self.stop.is_set() and not source.live:
                raise InterruptedRunError(f"{source.name}: stopped before the end")
            tally.finish()
        _note_inventory(report, source)
        if not recorder:
            return plan
        sha256 = fingerprint(Path(job.source))
        return FilePlan(job.name, sha256, settings.target_names, recorder.finish(job.name))

    def _analysed(self, source: Source, plan: FilePlan | None, report: FileReport) -> Analysed:
        if plan:
            return replay(source, plan.recording, self.stop)
        analyser = self.analyser or load_analyser(self.settings)
        report.device = analyser.device
        return analyse(source, analyser, self.cores, self.stop)


def _note_inventory(report: FileReport, source: Source) -> None:
    inventory = source.inventory
    report.kept, report.removed = inventory.kept, inventory.removed
    report.warnings, report.dropped_frames = inventory.warnings, source.dropped_frames
    if source.dropped_frames:
        report.warnings.append(f"could not keep up, and dropped {source.dropped_frames} frames")
