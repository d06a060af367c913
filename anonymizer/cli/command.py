"""The `anonymize` command: a thin caller of the library."""

import os
import sys
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer
from typer import Argument, Option

from anonymizer import __version__
from anonymizer.cli.terminal import GroupedCommand, new_app, plain_failures, progress_bar, say
from anonymizer.errors import OutputError
from anonymizer.media.formats import STANDARD_STREAM, is_address
from anonymizer.settings import StreamFormat, Style

FILES, HIDE, LOOK = "Files", "What to hide", "How it looks"
KEEP, ALSO, ENGINE = "What the output keeps", "Checking and records", "Detectors and machines"
THE_COMMANDS_OWN = ("inputs", "output", "review", "version")

app = new_app()


def _value(group: str, metavar: str, meaning: str, *names: str) -> Any:
    return Option(
        *names, metavar=metavar, help=meaning, rich_help_panel=group, case_sensitive=False
    )


def _switch(group: str, meaning: str, *names: str) -> Any:
    return Option(*names, help=meaning, rich_help_panel=group, show_default=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.command(
    cls=GroupedCommand,
    no_args_is_help=True,
    epilog="A switch's opposite, such as --no-keep-gps, overrules a settings file.",
)
def anonymize(
    context: typer.Context,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT",
            help="Videos, photos or folders; or - for standard input, a stream URL, or camera:0.",
            rich_help_panel=FILES,
        ),
    ],
    output: Annotated[
        str | None,
        _value(
            FILES,
            "OUT",
            "A file, a folder, or - for standard output. [default: NAME_anonymized.EXT]",
            "-o",
            "--output",
        ),
    ] = None,
    config: Annotated[
        Path | None, _value(FILES, "FILE", "Read options from TOML. Flags win.")
    ] = None,
    overwrite: Annotated[bool | None, _switch(FILES, "Replace outputs that exist.")] = None,
    salvage: Annotated[bool | None, _switch(FILES, "Keep what decodes of a damaged input.")] = None,
    targets: Annotated[
        str | None, _value(HIDE, "KIND,...", "faces, plates, or both. [default: faces]")
    ] = None,
    cost_ratio: Annotated[
        float | None,
        _value(
            HIDE,
            "R",
            "How much worse exposing a face is than covering something else. "
            "Raising it covers more. [default: 3]",
        ),
    ] = None,
    mask_scale: Annotated[
        float | None,
        _value(HIDE, "S", "Widen every mask; 1.7 takes in hair and ears. [default: 1]"),
    ] = None,
    keep: Annotated[
        list[str] | None,
        _value(HIDE, "X,Y@SECONDS", "Leave the person at this point visible. Repeats."),
    ] = None,
    zone: Annotated[
        list[str] | None, _value(HIDE, "X1,Y1,X2,Y2[@START-END]", "Cover this rectangle. Repeats.")
    ] = None,
    style: Annotated[
        Style | None, _value(LOOK, "NAME", "blur, pixelate or solid. [default: blur]")
    ] = None,
    color: Annotated[
        str | None, _value(LOOK, "RRGGBB", "The color of --style solid. [default: 000000]")
    ] = None,
    codec: Annotated[
        str | None, _value(LOOK, "NAME", "An FFmpeg encoder, such as libx265 or h264_nvenc.")
    ] = None,
    crf: Annotated[float | None, _value(LOOK, "N", "Video quality; lower is better.")] = None,
    preset: Annotated[str | None, _value(LOOK, "NAME", "The encoder's preset.")] = None,
    format: Annotated[
        StreamFormat | None,
        _value(LOOK, "NAME", "For standard output: matroska, mpegts or mp4. [default: matroska]"),
    ] = None,
    no_audio: Annotated[
        bool | None, _switch(KEEP, "Leave the sound out.", "--no-audio/--audio")
    ] = None,
    keep_gps: Annotated[
        bool | None, _switch(KEEP, "Keep position, heading and time, and no other tags.")
    ] = None,
    keep_metadata: Annotated[
        bool | None, _switch(KEEP, "Keep all tags, but never a second picture.")
    ] = None,
    review: Annotated[
        bool | None, _switch(ALSO, "Check and correct the masks in a local page first.", "--review")
    ] = None,
    save_plan: Annotated[
        Path | None, _value(ALSO, "FILE", "Write the regions and their evidence.")
    ] = None,
    plan: Annotated[
        Path | None, _value(ALSO, "FILE", "Render from a saved plan, without detecting.")
    ] = None,
    report: Annotated[
        Path | None, _value(ALSO, "FILE", "Write what was done: a .html page, or JSON.")
    ] = None,
    detections: Annotated[
        Path | None, _value(ALSO, "FILE", "Write the boxes: .csv, or .json for COCO.")
    ] = None,
    matte: Annotated[
        Path | None,
        _value(ALSO, "FILE", "Write the masks, white on black. For a folder, name a folder."),
    ] = None,
    detect_only: Annotated[
        bool | None, _switch(ALSO, "Write no covered pictures, only the files above.")
    ] = None,
    detectors: Annotated[
        str | None,
        _value(ENGINE, "NAME,...", "default, thorough, classic, or a list of detectors."),
    ] = None,
    calibration: Annotated[
        Path | None, _value(ENGINE, "FILE", "A calibration from `anonymize-lab fit`.")
    ] = None,
    models: Annotated[
        Path | None,
        _value(
            ENGINE,
            "DIR",
            "Holds the models of `thorough`. [default: $ANONYMIZER_MODELS, or download]",
        ),
    ] = None,
    device: Annotated[
        str | None, _value(ENGINE, "NAME", "cpu, cuda, coreml, ... [default: auto]")
    ] = None,
    workers: Annotated[
        int | None, _value(ENGINE, "N", "How many cores to plan for. [default: all]")
    ] = None,
    cluster: Annotated[str | None, _value(ENGINE, "ADDRESS", "Run on this Dask scheduler.")] = None,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Hide every face in videos and photos, and keep the rest intact."""
    # The stages have threads of their own, and a library's would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options, stop = _given(context), Event()
    is_live = is_address(inputs[0])
    is_batch = len(inputs) > 1 or os.path.isdir(inputs[0])
    with plain_failures(stop.set if is_live else None, _if_stopped(output, is_live=is_live)):
        from anonymizer import api
        from anonymizer.cli.summary import summarise

        if output == STANDARD_STREAM and sys.stdout.isatty():
            raise OutputError("standard output is a terminal; pipe or redirect it")
        if review:
            from anonymizer.cli.review import review_and_render

            result = review_and_render(inputs, output, **options)
        else:
            with progress_bar("files" if is_batch or cluster else "frames") as progress:
                result = api.anonymize(inputs, output, progress=progress, stop=stop, **options)
    for line in summarise(result):
        say(line)
    raise typer.Exit(1 if result.failures else 0)


def _given(context: typer.Context) -> dict[str, Any]:
    """As the library names them. Every default is None, so as not to overrule a settings file."""
    options = {
        name: value
        for name, value in context.params.items()
        if name not in THE_COMMANDS_OWN and value not in (None, (), [])
    }
    if "no_audio" in options:
        options["audio"] = not options.pop("no_audio")
    return options


def _if_stopped(output: str | None, *, is_live: bool) -> str:
    if output == STANDARD_STREAM:
        return "Stopped. What went to standard output is cut short."
    if is_live:
        return "Stopped without waiting for the recording to be finished."
    return "Stopped. Files that were not finished were not written."
