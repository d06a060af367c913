"""Turns the inputs and output that a user named into a list of files to process."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from anonymizer.errors import InputError, OutputError
from anonymizer.media.formats import STANDARD_STREAM, is_address, is_media, is_writable, label

SUFFIX = "_anonymized"
FALLBACK_CONTAINER = ".mp4"

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Job:
    """A `str` is standard input or output, or an address. `name` is the input's, in plans."""

    source: Path | str
    target: Path | str
    name: str


@dataclass
class Worklist:
    """`is_batch` runs carry on past failures, and skip outputs that are already there."""

    is_batch: bool
    jobs: list[Job] = field(default_factory=list)
    not_media: list[Path] = field(default_factory=list)

    def require_apart(self, *others: Path | None) -> None:
        """No output, nor any of `others`, may be an input or another output, by any name."""
        inputs = {_identity(job.source) for job in self.jobs if isinstance(job.source, Path)}
        if any(job.source == STANDARD_STREAM for job in self.jobs):
            inputs.add((os.fstat(0).st_dev, os.fstat(0).st_ino))
        outputs = set()
        for path in (*(job.target for job in self.jobs), *others):
            if isinstance(path, Path):
                if (identity := _identity(path)) in inputs:
                    raise OutputError(f"{path}: is an input, and inputs are never changed")
                if identity in outputs:
                    raise OutputError(f"{path}: would be written twice")
                outputs.add(identity)


def list_jobs(inputs: Sequence[Place], output: Place | None) -> Worklist:
    if not inputs:
        raise InputError("no input was named")
    if not any(_is_stream(source) for source in inputs):
        sources = list(dict.fromkeys(map(Path, inputs)))
        if len(sources) > 1 or sources[0].is_dir():
            return _batch(sources, output)
        if not sources[0].exists():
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
    if output is None:
        return _beside(source)
    if output == STANDARD_STREAM:
        return STANDARD_STREAM
    if Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep)):
        return Path(output) / _writable(Path(source.name))
    return Path(output)


def _batch(sources: list[Path], output: Place | None) -> Worklist:
    if output == STANDARD_STREAM:
        raise OutputError("standard output takes one input; name a folder with -o")
    if output is not None and (
        Path(output).is_file() or (is_media(Path(output)) and not Path(output).is_dir())
    ):
        raise OutputError(f"{output}: several files need a folder as their output")
    work = Worklist(is_batch=True)
    names = _distinct_names(sources) if len(sources) > 1 else [Path()]
    for source, name in zip(sources, names, strict=True):
        if not source.is_dir():
            if source.exists() and not is_media(source):
                work.not_media.append(source)
            else:
                target = Path(output) / _writable(name) if output else _beside(source)
                work.jobs.append(Job(source, target, name.as_posix()))
            continue
        whole = source.resolve()
        root = Path(output) / name if output else whole.with_name(whole.name + SUFFIX)
        for path in _walk(source, leaving_out=Path(output or root).resolve()):
            inner = path.relative_to(source)
            # macOS leaves "._" files of attributes beside each file on a memory card.
            if is_media(path) and not path.name.startswith("._") and not path.is_dir():
                work.jobs.append(Job(path, root / _writable(inner), (name / inner).as_posix()))
            else:
                work.not_media.append(path)
    if output is None:  # A repeated `anonymize *` also names the results of the last.
        results = {job.target for job in work.jobs}
        work.jobs = [job for job in work.jobs if job.source not in results]
    if not work.jobs:
        raise InputError(f"{sources[0]}: holds no videos or photos")
    return work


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
    """Every file, and every link to a folder, which is listed but not followed."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(f for f in folders if Path(parent, f).resolve() != leaving_out)
        links = [f for f in folders if Path(parent, f).is_symlink()]
        yield from (Path(parent, name) for name in sorted(files + links))


def _beside(source: Path) -> Path:
    extension = source.suffix if is_writable(source) else FALLBACK_CONTAINER
    return source.with_name(source.stem + SUFFIX + extension)


def _writable(name: Path) -> Path:
    """Adds an extension rather than swapping it, so that `a.wmv` cannot clash with `a.mp4`."""
    return name if is_writable(name) else name.with_name(name.name + FALLBACK_CONTAINER)


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
