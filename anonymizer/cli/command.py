"""The `anonymize` command: a thin caller of the library."""

import os
import sys
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer
from typer import Argument, Option

from anonymizer.cli.terminal import new_app, plain_failures, progress_bar, say
from anonymizer.errors import OutputError
from anonymizer.media.formats import STANDARD_STREAM, is_address
from anonymizer.settings import StreamFormat, Style

app = new_app()


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("evidential-anonymizer"))
        raise typer.Exit


@app.command(no_args_is_help=True)
def anonymize(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...",
            help="Videos, photos or folders; or - for standard input, a stream URL, or camera:0.",
        ),
    ],
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="OUT",
            help="A file, a folder, or - for standard output. [default: NAME_anonymized.EXT]",
        ),
    ] = None,
    cost_ratio: Annotated[
        float | None,
        Option(
            metavar="R",
            help="How much worse exposing a face is than covering something else. "
            "Raising it covers more. [default: 3]",
        ),
    ] = None,
    mask_scale: Annotated[
        float | None,
        Option(metavar="S", help="Widen every mask; 1.7 takes in hair and ears. [default: 1]"),
    ] = None,
    targets: Annotated[
        str | None, Option(metavar="KIND,...", help="faces, plates, or both. [default: faces]")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="X,Y@SECONDS", help="Leave the person at this point visible. Repeats."),
    ] = None,
    zone: Annotated[
        list[str] | None,
        Option(metavar="X1,Y1,X2,Y2[@START-END]", help="Cover this rectangle. Repeats."),
    ] = None,
    detectors: Annotated[
        str, Option(metavar="NAME,...", help="default, thorough, classic, or a list of detectors.")
    ] = "default",
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="A calibration from `anonymize-lab fit`.")
    ] = None,
    models: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            envvar="ANONYMIZER_MODELS",
            help="Take the models of `thorough` from here instead of downloading them.",
        ),
    ] = None,
    device: Annotated[
        str, Option(metavar="NAME", help="auto, cpu, cuda, coreml, directml, ...")
    ] = "auto",
    style: Annotated[Style, Option(case_sensitive=False, help="How faces are covered.")] = "blur",
    color: Annotated[str, Option(metavar="RRGGBB", help="The color of --style solid.")] = "000000",
    format: Annotated[
        StreamFormat | None,
        Option(
            case_sensitive=False, help="The container, for standard output. [default: matroska]"
        ),
    ] = None,
    codec: Annotated[
        str | None,
        Option(metavar="NAME", help="An FFmpeg video encoder, such as libx265 or h264_nvenc."),
    ] = None,
    crf: Annotated[
        float | None,
        Option(metavar="N", help="Video quality; lower is better. [default: 21 for H.264]"),
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="The encoder's preset. [default: veryfast]")
    ] = None,
    no_audio: Annotated[bool, Option("--no-audio", help="Leave the sound out.")] = False,
    keep_metadata: Annotated[
        bool,
        Option("--keep-metadata", help="Keep tags and GPS position, but never a second picture."),
    ] = False,
    keep_gps: Annotated[
        bool, Option("--keep-gps", help="Keep position, heading and time, and no other tags.")
    ] = False,
    salvage: Annotated[
        bool,
        Option("--salvage", help="Keep what decodes of a damaged input instead of refusing it."),
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write what was done, as JSON.")
    ] = None,
    save_plan: Annotated[
        Path | None, Option(metavar="FILE", help="Write the regions and their evidence.")
    ] = None,
    plan: Annotated[
        Path | None, Option(metavar="FILE", help="Render from a saved plan, without detecting.")
    ] = None,
    review: Annotated[
        bool,
        Option("--review", help="Check and correct the masks in a local page before rendering."),
    ] = False,
    workers: Annotated[
        int | None, Option(metavar="N", help="How many cores to plan for. [default: all]")
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask scheduler, over shared storage."),
    ] = None,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Hide every face in videos and photos, and keep the rest intact."""
    # The stages have threads of their own, and a library's would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options: dict[str, Any] = {
        "cost_ratio": cost_ratio,
        "mask_scale": mask_scale,
        "targets": targets,
        "keep": keep,
        "zone": zone,
        "keep_gps": keep_gps,
        "detectors": detectors,
        "calibration": calibration,
        "models": models,
        "device": device,
        "style": style,
        "color": color,
        "format": format,
        "codec": codec,
        "crf": crf,
        "preset": preset,
        "audio": not no_audio,
        "keep_metadata": keep_metadata,
        "salvage": salvage,
        "overwrite": overwrite,
        "report": report,
        "save_plan": save_plan,
        "plan": plan,
        "workers": workers,
        "cluster": cluster,
    }
    stop = Event()
    with plain_failures(on_signal=stop.set if is_address(inputs[0]) else None):
        from anonymizer import api
        from anonymizer.cli.summary import summarise

        if output == STANDARD_STREAM and sys.stdout.isatty():
            raise OutputError("standard output is a terminal; pipe or redirect it")
        if review:
            from anonymizer.cli.review import review_and_render

            result = review_and_render(inputs, output, **options)
        else:
            is_batch = len(inputs) > 1 or os.path.isdir(inputs[0]) or cluster
            with progress_bar("files" if is_batch else "frames") as progress:
                result = api.anonymize(inputs, output, progress=progress, stop=stop, **options)
    for line in summarise(result):
        say(line)
    raise typer.Exit(1 if result.failures else 0)
