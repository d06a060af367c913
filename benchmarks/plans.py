"""What an hour of footage like a given clip costs as a plan: to save, to load and to review."""

import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from anonymizer import anonymize
from anonymizer.core.faces import Faces
from anonymizer.plan.storage import FilePlan, Plan, Recorder
from anonymizer.review import views

HOUR_S = 3600


@contextmanager
def reported(step: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{step}: {time.perf_counter() - began:.1f} s, peak so far {peak_mb:.0f} MB", flush=True)


def looped(short: FilePlan, clip: Path) -> FilePlan:
    """Each round is a shot of its own, with tracks of its own."""
    recorder, frames, tracks = Recorder(), list(short.faces()), int(short.rows[:, 1].max())
    step_s = short.times_ms[1] / 1000
    for number in range(round(HOUR_S / step_s)):
        shot, frame = divmod(number, len(frames))
        rows = frames[frame].rows.copy()
        rows[:, 0] += shot * tracks
        recorder.step(Faces(rows, shot), number * step_s, short.size)
    return recorder.finish(clip.name, clip)


def main(clip: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.json"), Path(folder, "long.json")
        anonymize(clip, Path(folder, "out.mkv"), save_plan=short, preset="ultrafast")
        with reported("record and save"):
            Plan(3, [looped(Plan.load(short).files[0], clip)]).save(long)
        print(f"size: {long.stat().st_size / 1e6:.0f} MB")
        with reported("load"):
            plan = Plan.load(long)
        with reported("list the tracks"):
            list(views.track_summaries(plan.files[0]))
        with reported("find the doubts"):
            views.doubts_in(plan.files[0], plan.cost_ratio)
        for step in ("save", "save an edit"):
            with reported(step):
                plan.save(long)


if __name__ == "__main__":
    typer.run(main)
