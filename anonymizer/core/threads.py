"""Stages that overlap. Queues are bounded, and a worker's exception reaches the caller."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from queue import Empty, Queue, ShutDown
from threading import Thread

POLL_S, PATIENCE_S = 0.1, 2.0


@cache
def usable_cores() -> int:
    """A container sees all its host's cores, however little of their time it may use."""
    return math.ceil(min([os.process_cpu_count() or 1, *cpu_quotas()]))


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """The limits, in cores, on this process's control groups and on every group above them."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            with suppress(OSError, ValueError):  # No limit reads "max", or -1 in version 1.
                words = " ".join((folder / name).read_text() for name in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield quota / period


def in_background[Item](
    items: Generator[Item], depth: int, stopped: Callable[[], bool] = lambda: False
) -> Generator[Item]:
    """Run a generator on its own thread, up to `depth` items ahead. Ends early once `stopped()`."""
    queue: Queue[tuple[Item] | BaseException | None] = Queue(depth)

    def produce() -> None:
        with suppress(ShutDown):  # The caller wants no more.
            try:
                with closing(items):
                    for item in items:
                        queue.put((item,))
                queue.put(None)
            except BaseException as error:
                queue.put(error)

    # A daemon, because nothing can interrupt a read from a pipe that has gone quiet.
    worker = Thread(target=produce, daemon=True)
    worker.start()
    try:
        while not stopped():
            try:
                message = queue.get(timeout=POLL_S)
            except Empty:
                continue
            if message is None:
                return
            if isinstance(message, BaseException):
                raise message
            yield message[0]
    finally:
        queue.shutdown(immediate=True)
        worker.join(PATIENCE_S)


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 0
) -> Generator[Result]:
    """Like `map`, on `workers` threads, or on the caller's if there are none.

    Up to `ahead` further items wait their turn, which keeps the threads busy on uneven work.
    """
    if not workers:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (pending[0].done() or len(pending) >= workers + ahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
