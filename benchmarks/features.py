"""Times each feature through each interface, as whole processes."""

import shlex
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from anonymizer import detect
from benchmarks.timing import COMMAND, PYTHON, print_heading, print_row, timed

type Options = dict[str, str | bool]

INTERFACES = ("command", "library", "pipe", "folder")
REFUSED = {"pipe": {"keep", "plan", "save_plan"}, "folder": {"keep"}}
SURE = 0.99


def features(source: Path, kept: Path) -> dict[str, Options]:
    """Relative paths are in a folder that each run has to itself."""
    with closing(detect(source)) as found:
        face = next(detection for detection in found if detection.chance > SURE)
    point = f"{(face.x1 + face.x2) // 2},{(face.y1 + face.y2) // 2}@{face.time_s}"
    return {
        "faces": {},
        "faces and plates": {"targets": "faces,plates"},
        "`--matte`": {"matte": "matte.png" if source.suffix in (".jpg", ".png") else "matte.mov"},
        "`--detections`": {"detections": "found.csv"},
        "`--detect-only`": {"detect_only": True, "detections": "found.csv"},
        "`--keep`": {"keep": point},
        "`--save-plan`": {"save_plan": str(kept), "overwrite": True},
        "`--plan`": {"plan": str(kept)},
    }


def template(interface: str, options: Options, ending: str) -> str:
    if interface == "folder" and "matte" in options:
        options = options | {"matte": "mattes"}
    flags = shlex.join(
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    )
    keywords = "".join(f", {name}={value!r}" for name, value in options.items())
    call = f"import anonymizer, sys; anonymizer.anonymize(*sys.argv[1:]{keywords})"
    return {
        "command": f"{COMMAND} {{input}} -o out{ending} {flags}",
        "library": f"{PYTHON} -c {shlex.quote(call)} {{input}} out{ending}",
        "pipe": f"cat {{input}} | {COMMAND} - -o out{ending} {flags}",
        "folder": f"{COMMAND} {{folder}} -o out {flags}",
    }[interface]


def main(
    inputs: Annotated[list[Path], typer.Argument(help="Videos or photos that show a face.")],
) -> None:
    """Print a Markdown row of seconds for each input and feature. The folder holds that one file.

    An MP4 can be piped only if its index comes first.
    """
    print_heading("input", "feature", *INTERFACES)
    for source in inputs:
        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name, "in")).mkdir()
            copy = Path(shutil.copy(source, folder))
            for feature, options in features(copy, Path(name, "kept.plan")).items():
                cells = []
                for interface in INTERFACES:
                    if options.keys() & REFUSED.get(interface, ()):
                        cells.append("")
                        continue
                    command = "cd {own} && " + template(interface, options, source.suffix)
                    own = Path(tempfile.mkdtemp(dir=name))
                    cells.append(
                        f"{timed(command, input=copy, folder=folder, own=own).seconds:.2f}"
                    )
                print_row(source.name, feature, *cells)


if __name__ == "__main__":
    typer.run(main)
