"""A batch's workers on a Dask cluster. Detectors are loaded there, once a process, and not here."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

from anonymizer.core.threads import POLL_S
from anonymizer.errors import InterruptedRunError, SettingsError
from anonymizer.plan.file_plan import FilePlan
from anonymizer.run.delivery import Delivery, Orders, deliver, maker_of
from anonymizer.run.jobs import Job
from anonymizer.run.worker import Worker

CONNECT_TIMEOUT_S, NO_WORKER_TIMEOUT_S, STOP_TIMEOUT_S = 10, 60, 5
ROLL_CALL_S = 1
QUEUED = 2000


class ClusterPool:
    capacity = QUEUED

    def __init__(self, worker: Worker, *, analyses: bool) -> None:
        self._address, self._stop = worker.settings.cluster, worker.stop
        try:
            from distributed import Client
        except ImportError as error:
            raise SettingsError('--cluster needs an extra: pip install ".[cluster]"') from error
        try:
            self._client = Client(self._address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise SettingsError(f"no Dask scheduler answers at {self._address}: {error}") from error
        self._executor: Executor = self._client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        self._run = secrets.token_hex(16)
        extras = worker.extras
        if extras.mattes:  # The workers have other current folders.
            mattes = replace(extras.mattes, place=extras.mattes.place.absolute())
            extras = replace(extras, mattes=mattes)
        self._orders = Orders.of(replace(worker, cores=1, extras=extras), analyses=analyses)
        self._called_at = self._answered_at = time.monotonic()

    @property
    def workers(self) -> int:
        with self._talking():
            return sum(self._client.nthreads().values())  # type: ignore[no-untyped-call]

    def maker(self) -> str:
        answer = self._executor.submit(_maker, self._run, self._orders)
        while wait([answer], POLL_S).not_done:
            self.require_alive()
            if self._stop.is_set():
                raise InterruptedRunError("stopped before the cluster began")
        return answer.result()

    def start(self, jobs: int) -> None:
        """The workers are there already."""

    def submit(self, job: Job, plan: FilePlan | None) -> Future[Delivery]:
        shared = replace(
            job, source=Path(job.source).absolute(), target=Path(job.target).absolute()
        )
        with self._talking():
            return self._executor.submit(_deliver, self._run, self._orders, shared, plan)

    def call[Given, Result](
        self, function: Callable[[Worker, Given], Result], given: Given
    ) -> Future[Result]:
        # As bytes, or Dask would search it for tasks of its own, and rebuild it.
        request = pickle.dumps((function, given))
        with self._talking():
            return self._executor.submit(_call, self._run, self._orders, request)

    def require_alive(self) -> None:
        """Workers get time to come back, as they do when they are restarted or scaled."""
        if (now := time.monotonic()) < self._called_at + ROLL_CALL_S:
            return
        self._called_at = now
        with self._talking():
            if self._client.nthreads():  # type: ignore[no-untyped-call]
                self._answered_at = now
        if now > self._answered_at + NO_WORKER_TIMEOUT_S:
            lack = f"has had no workers for {NO_WORKER_TIMEOUT_S} s"
            raise SettingsError(f"the Dask scheduler at {self._address} {lack}")

    def close(self) -> None:
        with suppress(Exception):  # Workers that are not told still publish nothing.
            self._client.run(_end, self._run, on_error="ignore", callback_timeout=STOP_TIMEOUT_S)
        self._client.close()  # type: ignore[no-untyped-call]

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one error for a lost connection.
            raise SettingsError(
                f"the Dask scheduler at {self._address} is gone: {error}"
            ) from error


# What follows runs in the cluster's processes.

MOST_RUNS = 4  # A client that is killed never says that its run has ended.

_workers: dict[str, Worker] = {}
_ended: set[str] = set()
_loading = Lock()


def _worker(run: str, orders: Orders) -> Worker:
    with _loading:
        worker = _workers.pop(run, None) or orders.worker()
        _workers[run] = worker
        for oldest in list(_workers)[:-MOST_RUNS]:
            _workers.pop(oldest, None)
    if run in _ended:
        _end(run)
    return worker


def _maker(run: str, orders: Orders) -> str:
    return maker_of(_worker(run, orders))


def _deliver(run: str, orders: Orders, job: Job, plan: FilePlan | None) -> Delivery:
    return deliver(_worker(run, orders), job, plan).flushed()


def _call(run: str, orders: Orders, request: bytes) -> Any:
    function, given = pickle.loads(request)
    return function(_worker(run, orders), given)


def _end(run: str) -> None:
    _ended.add(run)
    if worker := _workers.pop(run, None):
        worker.stop.set()
