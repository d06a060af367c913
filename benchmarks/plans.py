"""What an hour of footage like a given clip costs as a plan: to save, to load and to review."""

import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import typer

from anonymizer import anonymize
from anonymizer.core.regions import Moment, Regions
from anonymizer.plan.edits import KeepVisible
from anonymizer.plan.recording import Recording, record
from anonymizer.plan.storage import Plan
from anonymizer.review.opening import open_session
from anonymizer.review.views import Views

HOUR_S = 3600


@contextmanager
def reported(step: str) -> Iterator[None]:
    began_s, began_cpu_s = time.perf_counter(), time.process_time()
    yield
    wall_s, cpu_s = time.perf_counter() - began_s, time.process_time() - began_cpu_s
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{step}: {wall_s:.3f} s, {cpu_s:.3f} s of CPU, peak so far {peak_mb:.0f} MB", flush=True)


def looped(short: Recording) -> Iterator[Regions]:
    """Each round is a shot of its own, with tracks of its own."""
    frames = list(short.regions())
    step_s = short.moment(1).time_s
    tracks = max(int(regions.track.max(initial=0)) for regions in frames)
    for number in range(round(HOUR_S / step_s)):
        shot, frame = divmod(number, len(frames))
        regions, times_s = frames[frame], (number * step_s, (number + 1) * step_s)
        moment = Moment(regions.moment.size, number, *times_s, shot, still=False)
        track, person = regions.track + shot * tracks, regions.person + shot * tracks
        yield replace(regions, track=track, person=person, moment=moment)


def main(clip: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.plan"), Path(folder, "long.plan")
        anonymize(clip, detect_only=True, save_plan=short)
        with reported("record and save"):
            plan = Plan.open(short)
            file = plan.file(1)
            plan.add(replace(file, recording=record(looped(file.recording), file.name)))
            plan.save_as(long)
        # A short loop repeats within a block, which compresses better than real footage would.
        rounds = 1000 * HOUR_S / file.recording.untils_ms[-1]
        unlooped = rounds * sum(map(len, file.recording.packed_blocks))
        print(f"size: {long.stat().st_size / 1e6:.0f} MB")
        print(f"regions, at the clip's own rate: {unlooped / 1e6:.0f} MB")
        with reported("open for review"):
            views = Views(session := open_session([str(clip)], f"{folder}/o.mp4", print, plan=long))
            (number,) = session.jobs
            sent = msgspec.json.encode([views.facts(number), views.review(number)])
        print(f"sent to the page: {len(sent) / 1e6:.1f} MB")
        with closing(session):
            with reported("save an edit"):
                session.plan.edit(number, [KeepVisible(1)])
            with reported("list everyone again"):
                msgspec.json.encode(views.review(number))
            with reported("read every region"):
                blocks = session.recording(number).blocks()
                print(sum(len(block.frames) for block in blocks), "regions")


if __name__ == "__main__":
    typer.run(main)
