"""Stages that overlap. Queues are bounded, and a worker's exception reaches the caller."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_S, PATIENCE_S = 0.1, 2.0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_background(
    items: Generator[Item, None, None], depth: int, stopped: Callable[[], bool] = lambda: False
) -> Generator[Item, None, None]:
    """Run a generator on its own thread, up to `depth` items ahead. Ends early once `stopped()`."""
    queue: Queue[tuple[Item] | BaseException | None] = Queue(depth)
    abandoned = Event()

    def offer(message: tuple[Item] | BaseException | None) -> bool:
        while not abandoned.is_set():
            with suppress(Full):
                queue.put(message, timeout=POLL_S)
                return True
        return False

    def produce() -> None:
        try:
            with closing(items):
                all(offer((item,)) for item in items)
            offer(None)
        except BaseException as error:
            offer(error)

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
        abandoned.set()
        worker.join(PATIENCE_S)


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 0
) -> Generator[Result, None, None]:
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
