"""Times a whole process, with all that it starts."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PYTHON = shlex.quote(sys.executable)
COMMAND = f"{PYTHON} -m anonymizer"
# A child's peak memory starts from its parent's, so a small parent must stand in for this one.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1], shell=True, stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def timed(template: str, **paths: Path) -> Timing:
    """`template` is a shell command, in which `{name}` stands for each of `paths`."""
    command = template.format(**{name: shlex.quote(str(path)) for name, path in paths.items()})
    # An installed program is not compiled anew at each start.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    stopwatch = [sys.executable, "-c", STOPWATCH, command]
    result = subprocess.run(stopwatch, capture_output=True, env=environment)
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr[-1500:]!r}")
    return Timing(*map(float, result.stdout.split()))


def print_heading(*columns: str) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
