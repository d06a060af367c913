"""Files that appear whole or not at all."""

import hashlib
import os
import re
import secrets
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from anonymizer.errors import OutputError

PARTIAL = re.compile(r"\.(?P<target>[0-9a-f]{16})(\.[0-9a-f]+)?\.partial")

_tidied: set[Path] = set()  # Listing a folder for each of its files would take quadratic time.


@contextmanager
def writing(target: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`, and move it into place if the block succeeds.

    No two writers share a hidden path, so one's unfinished file is never published by another.
    """
    partial = target.with_name(f".{_tag(target)}.{secrets.token_hex(8)}.partial")
    with as_output_error(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.parent not in _tidied:
            _tidied.add(target.parent)
            clear_abandoned([target])
        with _locking(target.parent, alone=False):
            try:
                partial.touch(exist_ok=False)
                yield partial
                _publish(partial, target, overwrite=overwrite)
            finally:
                with suppress(OSError):
                    partial.unlink()


@contextmanager
def recording(target: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """For what cannot be made again: `target` itself, which a failure removes only if empty."""
    with as_output_error(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if overwrite:
            target.unlink(missing_ok=True)
        require_absent(target)
        target.touch(exist_ok=False)
        try:
            yield target
            _flush(target)
        except BaseException:
            with suppress(OSError):
                if not target.stat().st_size:
                    target.unlink()
            raise


def write_whole(target: Path, data: bytes, *, overwrite: bool = True) -> None:
    with writing(target, overwrite=overwrite) as partial:
        partial.write_bytes(data)


def require_absent(target: Path) -> None:
    if os.path.lexists(target):
        raise OutputError(f"{target}: already exists; use --overwrite to replace it")


def clear_abandoned(targets: Iterable[Path]) -> None:
    """Remove what killed writers of `targets` left, except in folders where one is at work."""
    tags = defaultdict(set)
    for target in targets:
        tags[target.parent].add(_tag(target))
    for folder, wanted in tags.items():
        with suppress(OSError):
            named = filter(None, map(PARTIAL.fullmatch, os.listdir(folder)))
            # A writer that starts after the listing is not in it, so the lock need not be held.
            if (left := [name for name in named if name["target"] in wanted]) and _is_idle(folder):
                for name in left:
                    (folder / name.string).unlink(missing_ok=True)


@contextmanager
def as_output_error(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{name}: cannot be written: {error.strerror or error}") from error


def _publish(partial: Path, target: Path, *, overwrite: bool) -> None:
    _flush(partial)  # After a power cut, a file that was renamed too early may be empty.
    if not overwrite:
        with suppress(OSError):  # Unlike a rename, this never replaces. Memory cards lack it.
            target.hardlink_to(partial)
            return
        require_absent(target)
    partial.replace(target)


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _tag(target: Path) -> str:
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]


def _is_idle(folder: Path) -> bool:
    with _locking(folder, alone=True) as is_granted:
        return is_granted


@contextmanager
def _locking(folder: Path, *, alone: bool) -> Iterator[bool]:
    """Yields False if others hold the folder. The system lifts the lock of a process that dies."""
    with ExitStack() as stack:
        is_granted = True
        if sys.platform != "win32":  # There, a file that is being written cannot be removed.
            import fcntl

            try:
                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except OSError as error:
                is_granted = not isinstance(error, BlockingIOError)
        yield is_granted
