"""Runs many jobs, on this machine or on a cluster, through one loop."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from threading import Event

from anonymizer.core.atomic import at_work_in, clear_abandoned, is_idle, require_absent
from anonymizer.core.threads import POLL_S
from anonymizer.errors import AnonymizerError, InterruptedRunError, UnsplittableError
from anonymizer.media.formats import label
from anonymizer.plan.file_plan import FilePlan
from anonymizer.run.cluster import ClusterPool
from anonymizer.run.delivery import Delivery, Pool, deliver, failure
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.local import LocalPool
from anonymizer.run.report import FileReport
from anonymizer.run.resuming import Ledger, Task
from anonymizer.run.spans.layout import expected_spans
from anonymizer.run.worker import Outcome, Progress, Worker

SETTLE_S = 0.25  # Files are published in groups, since each commit of a record waits for the disk.
SPLIT_AT_ONCE = 4  # Files. Each has at least as many spans.
MOST_WORKERS_JOINED = 32  # One process joins all spans, and can keep about so many at work.

type PlanFor = Callable[[Job], FilePlan | None]
type Keep = Callable[[Outcome], FileReport]


def run_batch(
    worker: Worker, work: Worklist, plan_for: PlanFor | None, keep: Keep, progress: Progress | None
) -> list[FileReport]:
    """Carries on past failures, and skips what the records vouch for. `keep` sees those too."""
    if not (work.is_batch or worker.settings.overwrite):
        for output in worker.outputs(work.jobs[0]):
            require_absent(output)
    with ExitStack() as stack:
        stack.enter_context(_tidily(worker, work.jobs))
        pool: Pool = (
            ClusterPool(worker, analyses=plan_for is None)
            if worker.settings.cluster
            else LocalPool(worker)
        )
        stack.callback(pool.close)
        maker = pool.maker()
        ledger = stack.enter_context(closing(Ledger(worker, maker, resumes=work.is_batch)))
        ledger.open(work.jobs)
        splitting = stack.enter_context(closing(_Splitting(worker, pool, maker)))
        return _Batch(worker, work.jobs, pool, splitting, ledger, plan_for, keep, progress).run()


class _Splitting:
    """Threads, each of which sees one long video through the pool."""

    def __init__(self, worker: Worker, pool: Pool, maker: str) -> None:
        self._worker = replace(worker, stop=Event())
        self._pool = pool
        self._maker = maker
        self._threads = ThreadPoolExecutor(max(SPLIT_AT_ONCE, pool.workers // SPLIT_AT_ONCE))

    def submit(self, job: Job, plan: FilePlan | None) -> Future[Delivery]:
        from anonymizer.run.spans.splitter import Splitter  # FFmpeg takes long to load.

        splitter = Splitter.of(self._worker, job, self._pool, self._maker)
        return self._threads.submit(lambda: deliver(splitter, job, plan).flushed())

    def close(self) -> None:
        self._worker.stop.set()
        self._threads.shutdown(cancel_futures=True)


@dataclass
class _Batch:
    worker: Worker
    jobs: Sequence[Job]
    pool: Pool
    splitting: _Splitting
    ledger: Ledger
    plan_for: PlanFor | None
    keep: Keep
    progress: Progress | None
    _reports: dict[Job, FileReport] = field(default_factory=dict)
    _running: dict[Future[Delivery], Task] = field(default_factory=dict)
    _delivered: list[tuple[Task, Delivery]] = field(default_factory=list)

    def run(self) -> list[FileReport]:
        # Counted first, since a few files share the cores out otherwise than many do.
        waiting = deque(filter(None, map(self._consult, self.jobs)))
        workers = self.pool.workers
        splits = workers <= MOST_WORKERS_JOINED or len(waiting) < workers
        if waiting:
            self.pool.start(sum(expected_spans(task.job) for task in islice(waiting, workers)))
        settled_at = time.monotonic()
        try:
            while waiting or self._running:
                self._require_not_stopped()
                self.pool.require_alive()
                while waiting and len(self._running) < self.pool.capacity:
                    task = waiting.popleft()
                    self._submit(task, in_spans=splits and expected_spans(task.job) > 1)
                self._collect()
                if time.monotonic() > settled_at + SETTLE_S:
                    self._settle()
                    settled_at = time.monotonic()
        finally:
            self._settle()
        return [self._reports[job] for job in self.jobs]

    def _consult(self, job: Job) -> Task | None:
        self._require_not_stopped()
        try:
            answer = self.ledger.consult(job, self.plan_for(job) if self.plan_for else None)
        except AnonymizerError as error:
            answer = Outcome(failure(job, error))
        if isinstance(answer, Task):
            return answer
        self._finish(job, answer)
        return None

    def _submit(self, task: Task, *, in_spans: bool) -> None:
        try:
            plan = self.plan_for(task.job) if self.plan_for else None
        except AnonymizerError as error:
            self._finish(task.job, Outcome(failure(task.job, error)))
        else:
            taker = self.splitting if in_spans else self.pool
            self._running[taker.submit(task.job, plan)] = task

    def _collect(self) -> None:
        for future in wait(self._running, POLL_S, FIRST_COMPLETED).done:
            task = self._running.pop(future)
            error = CancelledError() if future.cancelled() else future.exception()
            if isinstance(error, UnsplittableError):
                self._submit(task, in_spans=False)
                continue
            delivery = Delivery(Outcome(failure(task.job, error))) if error else future.result()
            self._delivered.append((task, delivery))

    def _settle(self) -> None:
        delivered, self._delivered = self._delivered, []
        for job, outcome in self.ledger.settle(delivered):
            self._finish(job, outcome)

    def _finish(self, job: Job, outcome: Outcome) -> None:
        # A cluster, or an earlier run, may have spelled the paths otherwise.
        report, outputs = outcome.report, self.worker.outputs(job)
        report.input = label(job.source)
        report.output = report.output and str(job.target)
        report.matte = report.matte and str(outputs[-1])
        self._reports[job] = self.keep(outcome)
        if self.progress:
            self.progress(len(self._reports), len(self.jobs))

    def _require_not_stopped(self) -> None:
        if self.worker.stop.is_set():
            raise InterruptedRunError("stopped; run again to carry on")


@contextmanager
def _tidily(worker: Worker, jobs: Sequence[Job]) -> Iterator[None]:
    """A run that has a folder to itself clears it of what killed runs and workers left."""
    outputs: dict[Path, list[Path]] = {}
    for job in jobs:
        for output in worker.outputs(job):
            outputs.setdefault(job.folder or output.parent, []).append(output)
    made = {folder for folder in outputs if not os.path.exists(folder)}

    def tidy() -> None:
        for folder in filter(is_idle, outputs):
            clear_abandoned(outputs[folder])
            if folder in made:
                with suppress(OSError):  # Only if it is empty.
                    folder.rmdir()

    tidy()
    try:
        with ExitStack() as stack:
            for folder in outputs:
                with suppress(OSError):  # Each of its files will then fail by name.
                    folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(at_work_in(folder))
            yield
    finally:
        tidy()
