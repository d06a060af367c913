"""A whole run: its jobs, the plans that it follows and makes, its detections and its report."""

import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event

from anonymizer.core.threads import usable_cores
from anonymizer.errors import AnonymizerError, InputError, UnsplittableError
from anonymizer.media.formats import label
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.storage import Choices, Plan
from anonymizer.run.batch import run_batch
from anonymizer.run.delivery import failure
from anonymizer.run.exports.backlog import DetectionBacklog
from anonymizer.run.exports.detections import Detection, detections_in, writing_detections
from anonymizer.run.facts import report_of
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.local import LocalPool
from anonymizer.run.report import FileReport, Report
from anonymizer.run.resuming import note_side_file
from anonymizer.run.side_files import SideFiles
from anonymizer.run.spans.layout import expected_spans
from anonymizer.run.worker import Extras, Outcome, Progress, Worker
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser


@dataclass(frozen=True)
class Run:
    """Regions come from `plan` if there is one. Each file joins `new_plan` once it is done.

    It writes the side `files`, once `SideFiles.require_usable` has cleared the way.
    """

    work: Worklist
    settings: Settings
    plan: Plan | None = None
    new_plan: Plan | None = None
    files: SideFiles = field(default_factory=SideFiles)
    _plan_numbers: dict[Job, int | None] = field(default_factory=dict, init=False)

    def execute(self, progress: Progress | None = None, stop: Event | None = None) -> Report:
        began = time.perf_counter()
        worker = self._worker(stop or Event())
        if self.new_plan:
            self.new_plan.choose(Choices(worker.settings.ratio, worker.settings.scale))
        if self.work.is_batch or worker.settings.cluster:
            files = self._many(worker, progress)
        else:
            job = self.work.jobs[0]
            try:
                files = [self._one(worker, job, progress)]
            except AnonymizerError as error:
                self._report(worker, [failure(job, error)], began)
                raise
        if self.new_plan and self.files.save_plan:
            self.new_plan.save_as(self.files.save_plan)
            note_side_file(self.work, self.files.save_plan)
        return self._report(worker, files, began)

    def detections(self) -> Generator[Detection]:
        """One file after another, on this machine. The first that fails ends it."""
        worker = self._worker(Event())
        for job in self.work.jobs:
            with closing(worker.decide(job, self._plan_for(job))) as frames:
                for decided in frames:
                    yield from detections_in(label(job.source), decided)

    def _one(self, worker: Worker, job: Job, progress: Progress | None) -> FileReport:
        with ExitStack() as stack:
            watch = None
            if path := self.files.detections:
                writing = writing_detections(path, overwrite=self.settings.overwrite)
                watch = partial(stack.enter_context(writing), label(job.source))
            plan = self._plan_for(job)
            if (spans := expected_spans(job)) > 1:
                from anonymizer.run.spans.splitter import Splitter  # FFmpeg takes long to load.

                with closing(LocalPool(worker)) as pool, suppress(UnsplittableError):
                    pool.start(spans)
                    splitter = Splitter.of(worker, job, pool, pool.maker())
                    return self._keep(splitter.run(job, plan, progress, watch))
            return self._keep(worker.run(job, plan, progress, watch))

    def _many(self, worker: Worker, progress: Progress | None) -> list[FileReport]:
        plan_for = self._plan_for if self.plan else None
        if not self.files.detections:
            return run_batch(worker, self.work, plan_for, self._keep, progress)
        with closing(DetectionBacklog(self.files.detections)) as backlog:

            def keep(outcome: Outcome) -> FileReport:
                if outcome.plan:
                    backlog.add(outcome.plan)
                return self._keep(outcome)

            recording = replace(worker, records_plans=True)
            files = run_batch(recording, self.work, plan_for, keep, progress)
            backlog.write(self.work.jobs, worker.settings, overwrite=True)
        note_side_file(self.work, self.files.detections)
        return files

    def _worker(self, stop: Event) -> Worker:
        settings = self.settings
        choices = self.plan.choices if self.plan else Choices()
        settings = replace(
            settings,
            cost_ratio=float(settings.cost_ratio or choices.cost_ratio),
            mask_scale=float(settings.mask_scale or choices.mask_scale),
        )
        analyser = None if self.plan or settings.cluster else load_analyser(settings)
        cores = settings.workers or usable_cores()
        extras = Extras(self.files.report is not None, self.files.mattes(self.work))
        return Worker(settings, analyser, self.new_plan is not None, cores, stop, extras)

    def _plan_for(self, job: Job) -> FilePlan | None:
        if self.plan is None:
            return None
        if job not in self._plan_numbers:  # Finding it reads the whole input.
            self._plan_numbers[job] = self.plan.find(Path(job.source), job.name)
        if (number := self._plan_numbers[job]) is None:
            raise InputError(f"{job.source}: the plan was made for another file")
        return self.plan.file(number)

    def _keep(self, outcome: Outcome) -> FileReport:
        if self.new_plan and outcome.plan:
            self.new_plan.add(outcome.plan)
        return outcome.report

    def _report(self, worker: Worker, files: list[FileReport], began: float) -> Report:
        for file in files:
            if file.status == "failed" and worker.settings.detect_only:
                file.output = None
        seconds = time.perf_counter() - began
        report = report_of(files, worker.settings, self.files, self.work.not_media, seconds)
        if self.files.report:
            report.save(self.files.report)
        return report
