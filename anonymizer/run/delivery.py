"""What a batch's worker does with a job, wherever it runs. It never publishes a file itself."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from anonymizer.core import program
from anonymizer.core.atomic import as_output_error, flush, staging
from anonymizer.errors import AnonymizerError, InterruptedRunError, UnsplittableError
from anonymizer.media.formats import label
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.run.jobs import Job
from anonymizer.run.report import FileReport
from anonymizer.run.worker import Outcome, Worker
from anonymizer.targets.catalogue import load_analyser


class Staged(NamedTuple):
    target: Path
    partial: Path
    sha256: str


class Delivery(NamedTuple):
    outcome: Outcome
    files: tuple[Staged, ...] = ()

    def flushed(self) -> Delivery:
        for staged in self.files:
            with as_output_error(staged.target):
                flush(staged.partial)
        return self


class Pool(Protocol):
    capacity: int
    """How many jobs it takes to keep the workers busy."""

    @property
    def workers(self) -> int: ...

    def maker(self) -> str:
        """The workers' `maker_of`."""

    def start(self, jobs: int) -> None:
        """Get ready for about so many, before the first is submitted."""

    def submit(self, job: Job, plan: FilePlan | None) -> Future[Delivery]:
        """The files that it delivers have been flushed."""

    def call[Given, Result](
        self, function: Callable[[Worker, Given], Result], given: Given
    ) -> Future[Result]:
        """`function` runs on one of the workers, and raises nothing."""

    def require_alive(self) -> None: ...

    def close(self) -> None:
        """Abandons whatever is not yet done."""


class Orders(NamedTuple):
    """A worker without what cannot travel to another process."""

    options: dict[str, Any]
    analyses: bool

    @classmethod
    def of(cls, worker: Worker, *, analyses: bool) -> Orders:
        names = {field.name for field in fields(worker)} - {"analyser", "stop"}
        return cls({name: getattr(worker, name) for name in names}, analyses)

    def worker(self) -> Worker:
        worker = Worker(**self.options)
        return replace(worker, analyser=load_analyser(worker.settings)) if self.analyses else worker


def deliver(worker: Worker, job: Job, plan: FilePlan | None) -> Delivery:
    """Even a library's own exception must not cost the other files."""
    # Whether a file may be replaced is decided by whoever publishes, from these hashes.
    extras = replace(worker.extras, hashes=worker.extras.hashes or bool(worker.outputs(job)))
    worker = replace(worker, settings=replace(worker.settings, overwrite=True), extras=extras)
    try:
        with staging() as staged:
            outcome = worker.run(job, plan)
            if worker.stop.is_set():
                raise InterruptedRunError(f"{job.source}: stopped before the end")
    except UnsplittableError:
        raise
    except Exception as error:
        return Delivery(Outcome(failure(job, error)))
    report = outcome.report
    hashes = {report.output: report.output_sha256, report.matte: report.matte_sha256}
    files = (Staged(path, partial, str(hashes[str(path)])) for path, partial in staged.items())
    return Delivery(outcome, tuple(files))


def maker_of(worker: Worker) -> str:
    """All that decides an output besides its input, settings and plan."""
    searches = worker.analyser.searches if worker.analyser else []
    detectors = [(d.name, dict(d.settings)) for s in searches for d in s.ensemble.detectors]
    path = worker.settings.calibration
    calibration = fingerprint(path) if path and searches else None
    return json.dumps([program.VERSION, detectors, calibration], sort_keys=True, default=str)


def failure(job: Job, error: BaseException) -> FileReport:
    name = label(job.source)
    message = str(error) if isinstance(error, AnonymizerError) else f"{name}: {error!r}"
    return FileReport(input=name, output=str(job.target), status="failed", error=message)
