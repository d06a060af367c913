"""Runs many jobs, on this machine's threads or on a Dask cluster, through one loop."""

from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event

from anonymizer.core.atomic import require_absent
from anonymizer.core.threads import POLL_S
from anonymizer.errors import AnonymizerError, InputError, InterruptedRunError, SettingsError
from anonymizer.media.formats import label
from anonymizer.plan.file_plan import FilePlan
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.report import FileReport
from anonymizer.run.worker import Outcome, Progress, Worker
from anonymizer.settings import Settings

CONNECT_TIMEOUT_S, FIRST_WORKER_TIMEOUT_S = 10, 60
QUEUED_ON_CLUSTER = 2000


def run_batch(
    worker: Worker,
    work: Worklist,
    plan_for: Callable[[Job], FilePlan | None],
    keep: Callable[[Outcome], FileReport],
    progress: Progress | None,
) -> list[FileReport]:
    """Carries on past failures. Resuming skips the outputs that are there: those are whole."""
    reports: dict[Job, FileReport] = {}
    jobs, settings = work.jobs, worker.settings
    for job in [] if settings.overwrite or settings.detect_only else jobs:
        if not work.is_batch:
            require_absent(Path(job.target))
        elif Path(job.target).is_file():
            reports[job] = FileReport(
                input=label(job.source), output=str(job.target), status="skipped"
            )
    waiting = iter([job for job in jobs if job not in reports])
    running: dict[Future[Outcome], Job] = {}
    pool = _cluster(worker) if settings.cluster else _threads(worker, len(jobs) - len(reports))
    with pool as (submit, capacity):
        while len(reports) < len(jobs):
            if worker.stop.is_set():
                raise InterruptedRunError("stopped; run again to carry on")
            for job in islice(waiting, capacity - len(running)):
                try:
                    running[submit(job, plan_for(job))] = job
                except InputError as unplanned:
                    reports[job] = failure(job, unplanned)
            for future in wait(running, POLL_S, FIRST_COMPLETED).done:
                job = running.pop(future)
                # Even a library's own exception must not cost the other files.
                error = CancelledError() if future.cancelled() else future.exception()
                reports[job] = failure(job, error) if error else keep(future.result())
            if progress:
                progress(len(reports), len(jobs))
    return [reports[job] for job in jobs]


def failure(job: Job, error: BaseException) -> FileReport:
    name = label(job.source)
    message = str(error) if isinstance(error, AnonymizerError) else f"{name}: {error!r}"
    return FileReport(input=name, output=str(job.target), status="failed", error=message)


Submit = Callable[[Job, FilePlan | None], Future[Outcome]]


@contextmanager
def _threads(worker: Worker, jobs: int) -> Iterator[tuple[Submit, int]]:
    """Threads are enough, because codecs and networks run without the interpreter's lock."""
    count = max(min(worker.cores, jobs), 1)
    stop = Event()
    worker = replace(worker, cores=worker.cores // count, stop=stop)
    executor = ThreadPoolExecutor(count)
    try:
        yield partial(executor.submit, worker.run), 2 * count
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

        def submit(job: Job, plan: FilePlan | None) -> Future[Outcome]:
            shared = Job(Path(job.source).absolute(), Path(job.target).absolute(), job.name)
            # A worker may die between finishing a file and saying so; its successor must not fail.
            settings = replace(worker.settings, overwrite=True)
            return executor.submit(_run_remotely, settings, worker.records_plans, shared, plan)

        yield submit, QUEUED_ON_CLUSTER


def _run_remotely(settings: Settings, records: bool, job: Job, plan: FilePlan | None) -> Outcome:
    return Worker(settings, records_plans=records).run(job, plan)
