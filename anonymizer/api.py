"""The library's entry points. None prints or exits."""

import io
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, overload

import numpy as np

from anonymizer.core.boxes import Pixels
from anonymizer.core.values import as_path
from anonymizer.errors import InputError, OutputError, SettingsError
from anonymizer.media.formats import STANDARD_STREAM, is_address
from anonymizer.plan.decision import Decided
from anonymizer.plan.storage import Choices, Plan
from anonymizer.run.exports.detections import Detection, detections_in
from anonymizer.run.jobs import Place, Worklist, list_jobs
from anonymizer.run.memory import render_arrays, render_photo
from anonymizer.run.options import read_options
from anonymizer.run.report import Report
from anonymizer.run.run import Run
from anonymizer.run.side_files import SideFiles
from anonymizer.run.worker import Progress
from anonymizer.settings import Settings

Bytes = bytes | bytearray | memoryview


@overload
def anonymize(source: Bytes, **options: Any) -> bytes: ...


@overload
def anonymize(
    source: Place | Sequence[Place],
    target: Place | None = None,
    *,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Report: ...


def anonymize(
    source: Bytes | Place | Sequence[Place],
    target: Place | None = None,
    *,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Report | bytes:
    """Cover the faces in a file, a folder, several of them, or a stream.

    Given a photo's bytes, it returns those of the covered photo, and touches no file.

    `options` are the command's, with underscores. A single input that fails raises
    `AnonymizerError`; in a batch, failures are listed in the report and the other files are done.
    `progress` counts frames for one input and files for a batch. Setting `stop` finishes a live
    recording, and abandons anything else.
    """
    settings, files = read_options(options)
    if isinstance(source, Bytes):
        if target is not None:
            raise SettingsError("bytes are returned as bytes, so they take no target")
        _require_covered_in_memory(settings, files)
        return render_photo(bytes(source), settings)[0].encoded()
    if not (progress is None or callable(progress)):
        raise SettingsError(f"progress must be a function of (done, total), not {progress!r}")
    if not (stop is None or hasattr(stop, "is_set")):
        raise SettingsError(f"stop must be a threading.Event, not {stop!r}")
    work = _worklist(source, target, settings, files)
    files.require_usable(work, settings)
    with ExitStack() as stack:
        followed = made = None
        if files.plan:
            followed = stack.enter_context(closing(Plan.open(files.plan)))
        if files.save_plan:
            made = stack.enter_context(closing(Plan.new(files.save_plan, Choices())))
        return Run(work, settings, followed, made, files).execute(progress, stop)


def anonymize_frames(
    frames: Iterable[Pixels], fps: float | None = 25, **options: Any
) -> Iterator[Pixels]:
    """Yield a covered copy of each upright RGB array, `(height, width, 3)` of uint8.

    Results lag by the look-ahead. With `fps=None` the arrays are unrelated photos, and do not lag.
    """
    settings, files = read_options(options)
    _require_covered_in_memory(settings, files)
    return (page.samples for page, _ in render_arrays(frames, fps, settings))


def detect(
    source: Bytes | Place | Sequence[Place] | Pixels | Iterable[Pixels],
    fps: float | None = 25,
    **options: Any,
) -> Generator[Detection]:
    """Yield each region that `anonymize` would cover, frame by frame, and write nothing.

    `source` is what `anonymize` takes, or arrays as `anonymize_frames` takes them, or one array,
    which is a photo. `fps` is for arrays.
    """
    settings, files = read_options(options)
    settings = replace(settings, detect_only=True)
    if files.save_plan or files.report or files.detections or files.matte:
        raise SettingsError("detect() writes no files; use anonymize(..., detect_only=True)")
    if isinstance(source, Iterator) and not isinstance(source, io.IOBase):
        source = _names_listed(source)
    if isinstance(source, io.IOBase) or _names_files(source):
        return _detected_in(_worklist(source, None, settings, files), settings, files.plan)
    _require_no_files(files)
    if isinstance(source, Bytes):
        frames: Iterable[Decided] = render_photo(bytes(source), settings)[1]
    else:
        is_photo = isinstance(source, np.ndarray) and source.ndim < 4
        arrays: Any = [source] if is_photo else source
        frames = (d for _, d in render_arrays(arrays, None if is_photo else fps, settings))
    return (detection for decided in frames for detection in detections_in(None, decided))


def require_files(work: Worklist) -> None:
    if not all(isinstance(job.source, Path) for job in work.jobs):
        raise SettingsError("plans, review, clusters and --keep work on files, not on streams")


def _detected_in(work: Worklist, settings: Settings, plan: Path | None) -> Generator[Detection]:
    with closing(Plan.open(plan)) if plan else nullcontext() as followed:
        yield from Run(work, settings, followed).detections()


def _names_listed(items: Iterator[Any]) -> Iterable[Any]:
    """Names, such as those of `Path.glob`, become a list. Arrays are still taken one by one."""
    first = list(islice(items, 1))
    return [*first, *items] if _names_files(first) else chain(first, items)


def _names_files(source: object) -> bool:
    is_list = isinstance(source, list | tuple) and len(source) > 0
    return isinstance(source[0] if is_list else source, str | os.PathLike)  # type: ignore[index]


def _worklist(source: Any, target: Any, settings: Settings, files: SideFiles) -> Worklist:
    inputs = _places(source)
    texts = (place for place in inputs if isinstance(place, str))
    if target is not None:
        as_path("target", target)
    elif settings.detect_only and any(p == STANDARD_STREAM or is_address(p) for p in texts):
        target = STANDARD_STREAM  # A stream must name an output, though none will be written.
    work = list_jobs(inputs, target)
    if files.plan or files.save_plan or settings.cluster or settings.keep:
        require_files(work)
    if settings.keep and work.is_batch:
        raise SettingsError("--keep points at someone in one file; for several, use --review")
    if settings.cluster and target == STANDARD_STREAM:
        raise SettingsError("a cluster writes files, not standard output")
    for folder in filter(os.path.isdir, inputs):
        if files.matte and files.matte.resolve().is_relative_to(Path(folder).resolve()):
            raise OutputError(f"{files.matte}: is inside {folder}, where it would become an input")
    return work


def _places(source: Any) -> list[Place]:
    is_many = isinstance(source, Iterable) and not isinstance(source, str | io.IOBase | np.ndarray)
    places = list(source) if is_many else [source]
    for place in places:
        if not isinstance(place, str | os.PathLike):
            raise InputError(
                f"an input must be a path, an address or a photo's bytes, not "
                f"{type(place).__name__}; read() an open file, and give arrays to anonymize_frames"
            )
        as_path("an input", place)
    return places


def _require_covered_in_memory(settings: Settings, files: SideFiles) -> None:
    _require_no_files(files)
    if settings.detect_only:
        raise SettingsError("detect_only would return the picture uncovered; use detect()")


def _require_no_files(files: SideFiles) -> None:
    if given := [name for name, path in vars(files).items() if path and name != "config"]:
        raise SettingsError(f"{given[0]} works on files, and not on bytes or arrays")
