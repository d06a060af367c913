"""Runs many jobs, on this machine's threads or on a Dask cluster, through one loop."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from threading import Event

from anonymizer.analysis.finder import FaceFinder
from anonymizer.core.atomic import require_absent
from anonymizer.core.threads import POLL_S, usable_cores
from anonymizer.errors import AnonymizerError, InputError, InterruptedRunError, SettingsError
from anonymizer.media.formats import label
from anonymizer.plan.storage import FilePlan, Plan, Recorder
from anonymizer.run.jobs import Job
from anonymizer.run.pipeline import Pipeline, Progress
from anonymizer.run.report import FileReport
from anonymizer.settings import Settings

Outcome = tuple[FileReport, FilePlan | None]

CONNECT_TIMEOUT_S, FIRST_WORKER_TIMEOUT_S = 10, 60
QUEUED_ON_CLUSTER = 2000


@dataclass(frozen=True)
class Worker:
    """Does any one job of a run. Without an `origin`, as on a cluster, it loads the detectors."""

    settings: Settings
    cost_ratio: float
    origin: FaceFinder | Plan | None
    records_plans: bool
    cores: int
    stop: Event | None = None

    def run(self, job: Job, progress: Progress | None = None) -> Outcome:
        origin: FaceFinder | Plan | FilePlan | None = self.origin or FaceFinder.load(self.settings)
        if isinstance(origin, Plan):
            origin = origin.find(Path(job.source), job.name)
        if origin is None:
            raise InputError(f"{job.source}: the plan was made for another file")
        recorder = Recorder() if self.records_plans else None
        report = Pipeline(
            job,
            origin,
            self.settings,
            self.cost_ratio,
            self.cores,
            recorder,
            progress,
            self.stop or Event(),
        ).run()
        return report, recorder.finish(job.name, Path(job.source)) if recorder else None


def run_batch(
    worker: Worker, jobs: Sequence[Job], progress: Progress | None, *, resume: bool
) -> list[Outcome]:
    """Carries on past failures. Resuming skips the outputs that are there: those are whole."""
    outcomes: dict[Job, Outcome] = {}
    for job in [] if worker.settings.overwrite else jobs:
        if not resume:
            require_absent(Path(job.target))
        elif Path(job.target).is_file():
            skipped = FileReport(input=label(job.source), output=str(job.target), status="skipped")
            outcomes[job] = skipped, None
    waiting = iter([job for job in jobs if job not in outcomes])
    running: dict[Future[Outcome], Job] = {}
    pool = (
        _cluster(worker) if worker.settings.cluster else _threads(worker, len(jobs) - len(outcomes))
    )
    with pool as (submit, capacity):
        while len(outcomes) < len(jobs):
            if worker.stop and worker.stop.is_set():
                raise InterruptedRunError("stopped; run again to carry on")
            running |= {submit(job): job for job in islice(waiting, capacity - len(running))}
            for future in wait(running, POLL_S, FIRST_COMPLETED).done:
                job = running.pop(future)
                # Even a library's own exception must not cost the other files.
                error = CancelledError() if future.cancelled() else future.exception()
                outcomes[job] = (failure(job, error), None) if error else future.result()
            if progress:
                progress(len(outcomes), len(jobs))
    return [outcomes[job] for job in jobs]


def failure(job: Job, error: BaseException) -> FileReport:
    name = label(job.source)
    message = str(error) if isinstance(error, AnonymizerError) else f"{name}: {error!r}"
    return FileReport(input=name, output=str(job.target), status="failed", error=message)


Submit = Callable[[Job], Future[Outcome]]


@contextmanager
def _threads(worker: Worker, jobs: int) -> Iterator[tuple[Submit, int]]:
    """Threads are enough, because codecs and networks run without the interpreter's lock."""
    count = max(min(worker.cores, jobs), 1)
    stop = Event()
    worker = replace(worker, cores=worker.cores // count, stop=stop)
    executor = ThreadPoolExecutor(count)
    try:
        yield lambda job: executor.submit(worker.run, job), 2 * count
    finally:
        stop.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(worker: Worker) -> Iterator[tuple[Submit, int]]:
    address = worker.settings.cluster
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingsError('--cluster needs an extra: pip install ".[cluster]"') from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingsError(f"no Dask scheduler answers at {address}: {error}") from error

    with client:
        try:
            client.wait_for_workers(1, FIRST_WORKER_TIMEOUT_S)
        except TimeoutError as error:
            raise SettingsError(f"the Dask scheduler at {address} has no workers") from error
        executor: Executor = client.get_executor(pure=False)  # type: ignore[no-untyped-call]

        def submit(job: Job) -> Future[Outcome]:
            shared = Job(Path(job.source).absolute(), Path(job.target).absolute(), job.name)
            plan = worker.origin if isinstance(worker.origin, Plan) else None
            if plan:
                plan = Plan(
                    plan.cost_ratio, list(filter(None, [plan.find(Path(job.source), job.name)]))
                )
            # A worker may die between finishing a file and saying so; its successor must not fail.
            settings = replace(worker.settings, overwrite=True)
            remote = replace(worker, settings=settings, origin=plan, cores=1, stop=None)
            return executor.submit(remote.run, shared)

        yield submit, QUEUED_ON_CLUSTER


def cores_for(settings: Settings) -> int:
    return settings.workers or usable_cores()
