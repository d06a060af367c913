"""A whole run: its jobs, the plans that it follows and makes, and its report."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from anonymizer.core.threads import usable_cores
from anonymizer.errors import AnonymizerError, InputError
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.storage import Choices, Plan
from anonymizer.run.batch import failure, run_batch
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.report import FileReport, Report
from anonymizer.run.worker import Outcome, Progress, Worker
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser


@dataclass(frozen=True)
class Run:
    """Regions come from `plan` if there is one. Each file joins `new_plan` once it is done."""

    work: Worklist
    settings: Settings
    plan: Plan | None = None
    new_plan: Plan | None = None
    save_report: Path | None = None

    def execute(self, progress: Progress | None = None, stop: Event | None = None) -> Report:
        began, worker = time.perf_counter(), self._worker(stop or Event())
        if self.new_plan:
            self.new_plan.choose(Choices(worker.settings.ratio, worker.settings.scale))
        if self.work.is_batch or worker.settings.cluster:
            files = run_batch(worker, self.work, self._plan_for, self._keep, progress)
            return self._report(worker, files, began)
        job = self.work.jobs[0]
        try:
            file = self._keep(worker.run(job, self._plan_for(job), progress))
        except AnonymizerError as error:
            self._report(worker, [failure(job, error)], began)
            raise
        return self._report(worker, [file], began)

    def _worker(self, stop: Event) -> Worker:
        settings, choices = self.settings, self.plan.choices if self.plan else Choices()
        settings = replace(
            settings,
            cost_ratio=float(settings.cost_ratio or choices.cost_ratio),
            mask_scale=float(settings.mask_scale or choices.mask_scale),
        )
        analyser = None if self.plan else load_analyser(settings)
        cores = settings.workers or usable_cores()
        return Worker(settings, analyser, self.new_plan is not None, cores, stop)

    def _plan_for(self, job: Job) -> FilePlan | None:
        if self.plan is None:
            return None
        number = self.plan.find(Path(job.source), job.name)
        if number is None:
            raise InputError(f"{job.source}: the plan was made for another file")
        return self.plan.file(number)

    def _keep(self, outcome: Outcome) -> FileReport:
        if self.new_plan and outcome.plan:
            self.new_plan.add(outcome.plan)
        return outcome.report

    def _report(self, worker: Worker, files: list[FileReport], began: float) -> Report:
        detectors = worker.analyser.detector_names if worker.analyser else []
        report = Report(
            settings=worker.settings.as_json() | {"detectors": detectors},
            seconds=round(time.perf_counter() - began, 3),
            files=files,
            not_media=[str(path) for path in self.work.not_media],
        )
        if self.save_report:
            report.save(self.save_report)
        return report
