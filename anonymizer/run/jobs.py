"""Turns the inputs and output that a user named into a list of files to process."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from anonymizer.core.atomic import PARTIAL
from anonymizer.errors import InputError, OutputError
from anonymizer.media.content import head_of, kind_of, photo_format
from anonymizer.media.formats import (
    MUXERS,
    PHOTO_FORMATS,
    STANDARD_STREAM,
    is_address,
    is_media,
    label,
    photo_ending,
    suffix_of,
)

SUFFIX = "_anonymized"
FALLBACK_CONTAINER = ".mp4"
RECORD_ENDING = ".anonymizer-record"
SPANS_ENDING = ".anonymizer-spans"

type Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Job:
    """A `str` is standard input or output, or an address. `name` is the input's, in plans."""

    source: Path | str
    target: Path | str
    name: str
    folder: Path | None = None
    """The output folder that the user named, or that was named after theirs, in a batch."""


@dataclass
class Worklist:
    """`is_batch` runs carry on past failures, and skip outputs that are up to date."""

    is_batch: bool
    jobs: list[Job] = field(default_factory=list)
    not_media: list[Path] = field(default_factory=list)

    def require_apart(self, *others: Path | None) -> None:
        """No output, nor any of `others`, may be an input or another output, by any name."""
        inputs = {_identity(job.source) for job in self.jobs if isinstance(job.source, Path)}
        if any(job.source == STANDARD_STREAM for job in self.jobs):
            inputs.add((os.fstat(0).st_dev, os.fstat(0).st_ino))
        outputs = set()
        for index, path in enumerate((*(job.target for job in self.jobs), *others)):
            if isinstance(path, Path):
                if (identity := _identity(path)) in inputs:
                    raise OutputError(f"{path}: is an input, and inputs are never changed")
                # Jobs have distinct names, and a rename parts outputs that were linked since.
                if identity in outputs and index >= len(self.jobs):
                    raise OutputError(f"{path}: would be written twice")
                outputs.add(identity)


def list_jobs(inputs: Sequence[Place], output: Place | None) -> Worklist:
    if not inputs:
        raise InputError("no input was named")
    if not any(_is_stream(source) for source in inputs):
        sources = list(dict.fromkeys(map(Path, inputs)))
        if len(sources) > 1 or os.path.isdir(sources[0]):
            return _batch(sources, output)
        if not os.path.exists(sources[0]):
            raise InputError(f"{sources[0]}: no such file or folder")
        return Worklist(False, [Job(sources[0], _target(sources[0], output), sources[0].name)])
    name = label(str(inputs[0]))
    if len(inputs) > 1:
        raise InputError("standard input, a camera or a stream must be the only input")
    if output is None:
        raise OutputError(f"{name}: name an output with -o, or use -o - for standard output")
    target = STANDARD_STREAM if output == STANDARD_STREAM else Path(output)
    return Worklist(False, [Job(str(inputs[0]), target, name)])


def _is_stream(source: Place) -> bool:
    return isinstance(source, str) and (source == STANDARD_STREAM or is_address(source))


def _target(source: Path, output: Place | None) -> Path | str:
    if output == STANDARD_STREAM:
        return STANDARD_STREAM
    if output is None:
        return _beside(source, _added_ending(source) or "")
    if os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep)):
        return Path(output, source.name + (_added_ending(source) or ""))
    return Path(output)


def _batch(sources: list[Path], output: Place | None) -> Worklist:
    if output == STANDARD_STREAM:
        raise OutputError("standard output takes one input; name a folder with -o")
    if output is not None and (
        os.path.isfile(output) or (is_media(Path(output)) and not os.path.isdir(output))
    ):
        raise OutputError(f"{output}: several files need a folder as their output")
    work = Worklist(is_batch=True)
    renamed: set[Job] = set()
    for path, name, root, inner in _entries(sources, output):
        if (ending := _added_ending(path)) is None:
            work.not_media.append(path)
            continue
        target = root / f"{inner}{ending}" if root else _beside(path, ending)
        job = Job(path, target, name.as_posix(), root)
        work.jobs.append(job)
        if ending:
            renamed.add(job)
    if output is None:  # A repeated `anonymize *` also names the results of the last.
        results = {job.target for job in work.jobs}
        work.jobs = [job for job in work.jobs if job.source not in results]
    if not work.jobs:
        raise InputError(f"{sources[0]}: holds no videos or photos")
    if renamed:
        work.jobs = list(_without_clashes(work.jobs, renamed))
    return work


def _entries(
    sources: list[Path], output: Place | None
) -> Iterator[tuple[Path, Path, Path | None, Path]]:
    """Each file, its name in plans, its output folder if it has one, and its place in that."""
    names = _distinct_names(sources) if len(sources) > 1 else [Path()]
    for source, name in zip(sources, names, strict=True):
        if not os.path.isdir(source):
            yield source, name, Path(output) if output else None, name
            continue
        whole = source.resolve()
        root = Path(output) if output else whole.with_name(whole.name + SUFFIX)
        for path in _walk(source, leaving_out=root):
            inner = path.relative_to(source)
            yield path, name / inner, root, name / inner if output else inner


def _added_ending(path: Path) -> str | None:
    """What an output's name needs in order to say what it holds. None if `path` is not media.

    An ending is added rather than swapped, so that `a.wmv` does not clash with `a.mp4`.
    """
    head, suffix = head_of(path), suffix_of(path)
    if not head and not os.path.isfile(path):
        # What cannot be looked into must fail by name. Pipes and linked folders are left alone.
        is_shut = os.path.isdir(path) and not os.path.islink(path)
        is_missing = not os.path.exists(path) and (is_media(path) or not os.path.lexists(path))
        return "" if is_shut or is_missing else None
    # macOS leaves a "._" file of attributes beside each file on a memory card.
    if path.name.startswith("._") and not kind_of(Path(), head):
        return None
    match kind_of(path, head):
        case "photo":
            return "" if suffix in PHOTO_FORMATS else photo_ending(photo_format(head) or "TGA")
        case "video" if is_media(path) or _has_picture(path):
            return "" if suffix in MUXERS else FALLBACK_CONTAINER
    return None


def _has_picture(path: Path) -> bool:
    """Sound files come in the containers that videos do."""
    from anonymizer.media.video.opening import open_input  # FFmpeg takes long to load.

    try:
        with open_input(path) as container:
            videos = container.streams.video
            return any(not v.disposition & v.disposition.attached_pic for v in videos)
    except InputError:
        return True  # A damaged recording, which the run will name.


def _without_clashes(jobs: list[Job], renamed: set[Job]) -> Iterator[Job]:
    """A file that keeps its own name has first claim on it. The others are numbered."""
    kept = {Path(job.target) for job in jobs if job not in renamed}
    folders = {Path(job.target).parent for job in jobs}
    above = {parent for folder in folders for parent in folder.parents}
    taken = {str(path).casefold() for path in kept | folders | above}
    for job in jobs:
        if job in renamed:
            wanted = Path(job.target)
            choices = chain(
                [wanted], (wanted.with_suffix(f".{n}{wanted.suffix}") for n in count(2))
            )
            job = replace(job, target=next(c for c in choices if str(c).casefold() not in taken))
            taken.add(str(job.target).casefold())
        yield job


def _distinct_names(sources: list[Path]) -> list[Path]:
    """Each input's own name, with as many of its parents as it takes to tell equal ones apart."""
    parts = [Path(os.path.abspath(source)).parts[1:] for source in sources]
    depths = [1] * len(parts)
    for _ in range(max(map(len, parts))):
        keys = ["/".join(p[-depth:]).casefold() for p, depth in zip(parts, depths, strict=True)]
        counts = Counter(keys)
        depths = [depth + (counts[key] > 1) for key, depth in zip(keys, depths, strict=True)]
    return [Path(*p[-depth:]) for p, depth in zip(parts, depths, strict=True)]


def _walk(folder: Path, leaving_out: Path) -> Iterator[Path]:
    """Every file, every link to a folder, which is not followed, and every unreadable folder."""
    unwanted = os.path.realpath(leaving_out)
    unreadable = list[OSError]()
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(f for f in folders if os.path.realpath(Path(parent, f)) != unwanted)
        folders[:] = [name for name in folders if not name.endswith(SPANS_ENDING)]
        links = [f for f in folders if os.path.islink(Path(parent, f))]
        names = sorted(name for name in files + links if not _is_our_own(name))
        yield from (Path(parent, name) for name in names)
    yield from (Path(error.filename) for error in unreadable)


def _is_our_own(name: str) -> bool:
    return bool(PARTIAL.fullmatch(name)) or name.removesuffix("-journal").endswith(RECORD_ENDING)


def _beside(source: Path, ending: str) -> Path:
    return source.with_name(source.stem + SUFFIX + (ending or source.suffix))


def _identity(path: Path) -> object:
    with suppress(OSError):
        if (status := path.stat()).st_ino:  # Some network drives give every file the number 0.
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))
