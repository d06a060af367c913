import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client


@pytest.fixture(autouse=True)
def signs(tmp_path_factory, monkeypatch):
    """Where `Fragile` leaves word. Records that go to the user's state folder go there too."""
    folder = tmp_path_factory.mktemp("signs")
    monkeypatch.setenv("SIGNS", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def cluster(tmp_path, signs):
    """A real scheduler's address, and its two worker processes, all on loopback."""
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def dask(*arguments):
            shared = ["--host", "127.0.0.1", "--scheduler-file", contact, "--no-dashboard"]
            shared += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *arguments, *shared])
            )
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=contact, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers
