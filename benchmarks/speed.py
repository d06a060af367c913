"""Times whole processes: this product through each interface, the floor, and the peers."""

import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import av
import numpy as np
import typer

from anonymizer.plan.decision import Decision
from anonymizer.plan.storage import Plan
from anonymizer.render.shapes import FEATHER, coverage

PYTHON = shlex.quote(sys.executable)
LIBRARY_CALL = "import anonymizer, sys; anonymizer.anonymize(*sys.argv[1:])"
OURS = {
    "command": "anonymize {input} -o {output} --save-plan {output}.plan",
    "library": f"{PYTHON} -c '{LIBRARY_CALL}' {{input}} {{output}}",
    "pipe": "anonymize - -o - --format mp4 < {input} > {output}",
    "floor": f"{PYTHON} -m benchmarks.floor {{input}} {{output}}",
}
PSNR_EVERY = 10
# A child's peak memory starts from its parent's, so a small parent must stand in for this one.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1], shell=True, stdout=sys.stderr, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float


def timed(template: str, source: Path, target: Path) -> Timing:
    command = template.format(input=shlex.quote(str(source)), output=shlex.quote(str(target)))
    result = subprocess.run([sys.executable, "-c", STOPWATCH, command], capture_output=True)
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr[-1500:]!r}")
    return Timing(*map(float, result.stdout.split()))


def psnr_outside_masks(source: Path, output: Path, plan: Plan) -> float:
    """Of luma, away from this product's masks and their soft rims."""
    decision, errors = Decision(plan.choices.cost_ratio, 1 + 2 * FEATHER), []
    with av.open(source) as before, av.open(output) as after:
        recorded = plan.file(1).recording.regions()
        frames = zip(before.decode(video=0), after.decode(video=0), recorded, strict=False)
        for old, new, regions in islice(frames, 0, None, PSNR_EVERY):
            clear = coverage(decision(regions).masks, (old.width, old.height)) == 0
            difference = (
                old.to_ndarray(format="gray")[clear].astype(float)
                - new.to_ndarray(format="gray")[clear]
            )
            errors.append(np.mean(difference**2))
    return float(10 * np.log10(255**2 / np.mean(errors)))


def main(
    inputs: Annotated[list[Path], typer.Argument(help="Videos, photos or folders.")],
    interfaces: Annotated[str, typer.Option(help=f"Any of {', '.join(OURS)}.")] = "command,floor",
    peer: Annotated[
        list[str] | None, typer.Option(help="NAME=COMMAND, with {input} and {output}.")
    ] = None,
) -> None:
    """Print a Markdown row per input and tool. Times are relative to the first interface's."""
    tools = {name: OURS[name] for name in interfaces.split(",")}
    tools |= dict(entry.split("=", 1) for entry in peer or [])
    print("| input | tool | s | relative | peak MB | output MB | PSNR dB |\n" + "|---" * 7 + "|")
    for source in inputs:
        with tempfile.TemporaryDirectory() as folder:
            first, plan = None, None
            for name, template in tools.items():
                target = Path(folder, name + source.suffix)
                timing = timed(template, source, target)
                first = first or timing
                if (plan_path := Path(f"{target}.plan")).exists() and source.suffix == ".mp4":
                    plan = Plan.open(plan_path)
                size = sum(p.stat().st_size for p in (target, *target.rglob("*")) if p.is_file())
                psnr = (
                    f"{psnr_outside_masks(source, target, plan):.1f}"
                    if plan and name in OURS
                    else ""
                )
                print(
                    f"| {source.name} | {name} | {timing.seconds:.2f} "
                    f"| {timing.seconds / first.seconds:.2f} | {timing.peak_mb:.0f} "
                    f"| {size / 1e6:.1f} | {psnr} |",
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
