"""A batch's workers on this machine."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from queue import SimpleQueue
from threading import Event, Lock
from typing import Any

from anonymizer.analysis.detectors.base import PlugIn
from anonymizer.errors import InputError
from anonymizer.plan.file_plan import FilePlan
from anonymizer.run.child import Child, CrashError, UnportableError, can_fork
from anonymizer.run.delivery import Delivery, Orders, deliver, maker_of
from anonymizer.run.jobs import Job
from anonymizer.run.worker import Worker

MOST_ON_ACCELERATOR = 4  # Each process takes hundreds of megabytes of its memory.


class LocalPool:
    """Processes, or else threads for a detector that cannot be sent to another process."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._stop = worker, Event()
        self._children: set[Child] = set()
        self._idle: SimpleQueue[Child | None] = SimpleQueue()
        self._lock = Lock()
        self._threads: ThreadPoolExecutor | None = None
        self.capacity = self.workers = worker.cores

    def maker(self) -> str:
        return maker_of(self._worker)

    def start(self, jobs: int) -> None:
        worker = self._worker
        searches = worker.analyser.searches if worker.analyser else []
        detectors = [detector for search in searches for detector in search.ensemble.detectors]
        is_accelerated = any(detector.device != "cpu" for detector in detectors)
        count = min(worker.cores, jobs, MOST_ON_ACCELERATOR if is_accelerated else jobs)
        self._worker = replace(worker, cores=worker.cores // count, stop=self._stop)
        # Copies of a plug-in would share whatever files and connections it holds.
        forks = not any(isinstance(detector, PlugIn) for detector in detectors) and can_fork()
        for _ in range(count):
            self._idle.put(self._adopted(Child.forked(self._worker)) if forks else None)
        # Twice as many, so that a process gets its next job while its last goes to the disk.
        self._threads = ThreadPoolExecutor(2 * count)
        self.capacity = 4 * count

    def submit(self, job: Job, plan: FilePlan | None) -> Future[Delivery]:
        assert self._threads is not None
        return self._threads.submit(self._run, job, plan)

    def call[Given, Result](
        self, function: Callable[[Worker, Given], Result], given: Given
    ) -> Future[Result]:
        assert self._threads is not None
        return self._threads.submit(self._ask, function, given)

    def require_alive(self) -> None:
        """A process that dies is replaced."""

    def close(self) -> None:
        with self._lock:
            self._stop.set()
            for child in self._children:
                child.kill()
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        for child in self._children:
            child.close()

    def _run(self, job: Job, plan: FilePlan | None) -> Delivery:
        try:
            return self._ask(deliver, job, plan).flushed()
        except CrashError as error:
            raise InputError(f"{job.source}: {error}") from error

    def _ask[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        child = self._idle.get()
        try:
            child = child or self._spawned()
            if child:
                return child.ask((function, *arguments))
            return function(self._worker, *arguments)
        except CrashError:
            self._dismiss(child)
            child = None
            raise
        finally:
            self._idle.put(child)

    def _spawned(self) -> Child | None:
        with self._lock:
            if self._stop.is_set():
                raise CrashError("the run was stopped")
            if not self._orders:
                return None
            child = self._adopted(Child.spawned(self._orders))
        try:
            child.get_ready()
        except UnportableError:
            self._orders = None
            self._dismiss(child)
            return None
        except BaseException:
            self._dismiss(child)
            raise
        return child

    @cached_property
    def _orders(self) -> bytes | None:
        import cloudpickle  # Unlike `pickle`, it can send a class that a script defines.

        if sys.executable and not getattr(sys, "frozen", False):
            with suppress(Exception):  # What cannot be pickled may raise anything.
                analyses = self._worker.analyser is not None
                return cloudpickle.dumps(Orders.of(self._worker, analyses=analyses))
        return None

    def _adopted(self, child: Child) -> Child:
        self._children.add(child)
        return child

    def _dismiss(self, child: Child | None) -> None:
        if child:
            with self._lock:
                self._children.discard(child)
            child.close()
