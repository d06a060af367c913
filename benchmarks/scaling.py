"""Times one long video on more and more cores, and on a cluster of this machine. Linux only."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import av
import typer

from anonymizer import anonymize
from benchmarks.timing import print_heading, print_row

ONE_STREAM_MINUTES = 1  # Too short to be split.
RUN = """
import os, resource, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import anonymizer
began = time.perf_counter()
frames = anonymizer.anonymize(*sys.argv[2:], overwrite=True).frames
own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(frames, time.perf_counter() - began, sum(own[:2]), sum(workers[:2]), own[2], workers[2])
"""


def looped(clip: Path, minutes: float, folder: Path) -> Path:
    """The clip's picture over and over, without encoding it again."""
    with av.open(clip) as old, av.open(path := folder / f"{minutes}.mp4", "w") as new:
        picture, shift = old.streams.video[0], 0
        stream = new.add_stream_from_template(picture)
        assert picture.duration
        assert picture.time_base
        while shift * picture.time_base < 60 * minutes:
            old.seek(0)
            for packet in old.demux(picture):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    new.mux(packet)
            shift += picture.duration
    return path


def on_cores(source: Path, cores: int, label: str) -> None:
    command = [sys.executable, "-c", RUN, str(cores), str(source), f"{source.parent}/out.mp4"]
    frames, seconds, own_s, workers_s, own_kb, worker_kb = map(
        float, subprocess.check_output(command).split()
    )
    cpu_s, is_split = own_s + workers_s, workers_s > own_s
    print_row(
        f"{label}, {cores} cores",
        f"{frames / seconds:.0f}",
        f"{1000 * cpu_s / frames:.1f}",
        f"{100 * own_s / cpu_s:.1f}" if is_split else "",
        f"{(worker_kb if is_split else own_kb) / 1024:.0f}",
        "",
    )


def used() -> tuple[float, float]:
    """This process's CPU seconds and peak megabytes."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def on_cluster(source: Path, workers: int) -> None:
    """The scheduler runs in this process, and so counts as serial."""
    from distributed import Client, LocalCluster

    local = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local, Client(local) as client:  # type: ignore[no-untyped-call]
        before, own_s = client.run(used), time.process_time()
        address = local.scheduler_address
        target = source.with_name("out.mp4")
        report = anonymize(source, target, cluster=address, overwrite=True)
        after = client.run(used)
        own_s = time.process_time() - own_s
    each_s = [after[worker][0] - before[worker][0] for worker in after]
    cpu_s = own_s + sum(each_s)
    print_row(
        f"spans, {workers} Dask workers",
        f"{report.frames / report.seconds:.0f}",
        f"{1000 * cpu_s / report.frames:.1f}",
        f"{100 * own_s / cpu_s:.1f}",
        f"{max(peak_mb for _, peak_mb in after.values()):.0f}",
        f"{100 * min(each_s) / sum(each_s):.0f}",
    )


def main(
    clip: Annotated[Path, typer.Argument(help="An MP4 that begins with a key frame.")],
    minutes: float = 10,
    cores: Annotated[list[int] | None, typer.Option(help="Repeat it for more rows.")] = None,
    cluster: Annotated[int, typer.Option(help="Time so many Dask workers instead.")] = 0,
) -> None:
    """Print a Markdown row for each run. All that the first process does counts as serial."""
    print_heading("run", "frames/s", "CPU ms a frame", "serial %", "peak MB", "least worker's %")
    with tempfile.TemporaryDirectory() as folder:
        source = looped(clip, minutes, Path(folder))
        counts = cores or [os.process_cpu_count() or 1]
        if cluster:
            on_cluster(source, cluster)
            return
        for count in counts:
            on_cores(source, count, "spans")
        on_cores(looped(clip, ONE_STREAM_MINUTES, Path(folder)), max(counts), "one stream")


if __name__ == "__main__":
    typer.run(main)
