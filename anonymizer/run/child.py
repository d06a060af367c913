"""A process that does one job at a time, so that a crash in native code costs only that job.

`multiprocessing` would run the caller's script again in each, unless it had a `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any, NoReturn, Self

import cv2

from anonymizer.errors import AnonymizerError
from anonymizer.run.worker import Worker

# Standard output carries the replies, so it is put out of reach before anything can print.
PROGRAM = f"""
import os, pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
replies = open(os.dup(1), "wb")
os.dup2(2, 1)
requests = open(0, "rb")
sys.path[:] = pickle.load(requests)
from {__name__} import serve
serve(requests, replies, None)
"""


class CrashError(AnonymizerError):
    """The process ended before it answered."""


class UnportableError(AnonymizerError):
    """A worker's orders cannot be understood in another process."""


class Child:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], process: Process) -> None:
        self._requests, self._replies, self._process = requests, replies, process
        self._orders: bytes | None = None

    @classmethod
    def spawned(cls, orders: bytes) -> Self:
        """A fresh interpreter, which loads its own detectors."""
        # Every core has a process, and a library's threads would only spin against them.
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        command, pipe = [sys.executable, "-P", "-c", PROGRAM], subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        assert process.stdin is not None
        assert process.stdout is not None
        child = cls(process.stdin, process.stdout, process)
        child._orders = orders
        with suppress(OSError):  # If it is dead already, the first request will say so.
            _send(sys.path, process.stdin)
        return child

    @classmethod
    def forked(cls, worker: Worker) -> Self:
        """A copy of this process, which is ready at once. Only if `can_fork()`."""
        (heard, asked), (answered, told) = os.pipe(), os.pipe()
        if not (pid := os.fork()):
            try:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                os.close(asked)
                os.close(answered)
                serve(os.fdopen(heard, "rb"), os.fdopen(told, "wb"), worker)
            finally:
                os._exit(1)
        os.close(heard)
        os.close(told)
        return cls(os.fdopen(asked, "wb"), os.fdopen(answered, "rb"), _Fork(pid))

    def get_ready(self) -> None:
        orders, self._orders = self._orders, None
        if orders and (error := self.ask(orders)):
            raise error

    def ask(self, request: Any) -> Any:
        try:
            _send(request, self._requests)
            return pickle.load(self._replies)
        except OSError, EOFError, pickle.UnpicklingError:
            status = self._process.wait()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise CrashError(f"the process that was working on it crashed ({cause})") from None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


class _Fork:
    """As much of `Popen` as a child needs."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def kill(self) -> None:
        if self._status is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> int:
        if self._status is None:
            self._status = 1
            with suppress(ChildProcessError):  # The caller may have told the system to reap them.
                self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status


type Process = subprocess.Popen[bytes] | _Fork


def can_fork() -> bool:
    """A copy has only the thread that made it, and would wait for ever on the others' locks."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def serve(requests: IO[bytes], replies: IO[bytes], worker: Worker | None) -> NoReturn:
    """Without a `worker`, the first request is its pickled `Orders`."""
    queue: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                queue.put(pickle.load(requests))
        finally:
            os._exit(0)  # The run is gone, even if it was killed, so nobody wants the job in hand.

    Thread(target=listen, daemon=True).start()
    while worker is None:
        try:
            worker = pickle.loads(queue.get()).worker()
            _send(None, replies)
        except Exception as error:
            is_plain = isinstance(error, AnonymizerError)
            _send(error if is_plain else UnportableError(repr(error)), replies)
    cv2.setNumThreads(worker.cores)
    while True:
        function, *arguments = queue.get()
        _send(function(worker, *arguments), replies)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
