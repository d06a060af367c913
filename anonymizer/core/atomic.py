"""Files that appear whole or not at all."""

import hashlib
import os
import re
import secrets
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from anonymizer.errors import OutputError

PARTIAL = re.compile(r"\.(?P<target>[0-9a-f]{16})(\.[0-9a-f]+)?\.partial")

_staged: ContextVar[dict[Path, Path] | None] = ContextVar("staged", default=None)
_tidied: set[Path] = set()  # Listing a folder for each of its files would take quadratic time.


@contextmanager
def writing(target: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`, and move it into place if the block succeeds.

    No two writers share a hidden path, so one's unfinished file is never published by another.
    """
    partial = target.with_name(f".{_tag(target)}.{secrets.token_hex(8)}.partial")
    with as_output_error(target), ExitStack() as stack:
        target.parent.mkdir(parents=True, exist_ok=True)
        if (staged := _staged.get()) is None:
            if target.parent not in _tidied:
                _tidied.add(target.parent)
                clear_abandoned([target])
            stack.enter_context(at_work_in(target.parent))
        stack.callback(discard, partial)
        partial.touch(exist_ok=False)
        yield partial
        if staged is None:
            flush(partial)
            publish(partial, target, overwrite=overwrite)
        else:
            staged[target] = partial
            stack.pop_all()


@contextmanager
def staging() -> Iterator[dict[Path, Path]]:
    """Leave to another to `flush` and `publish` what this thread writes: hidden paths by target."""
    staged: dict[Path, Path] = {}
    token = _staged.set(staged)
    try:
        yield staged
    except BaseException:
        for partial in staged.values():
            discard(partial)
        raise
    finally:
        _staged.reset(token)


def where_written(target: Path) -> Path:
    return (_staged.get() or {}).get(target, target)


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
            flush(target)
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
            if (left := [name for name in named if name["target"] in wanted]) and is_idle(folder):
                for name in left:
                    (folder / name.string).unlink(missing_ok=True)


@contextmanager
def as_output_error(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{name}: cannot be written: {error.strerror or error}") from error


def publish(partial: Path, target: Path, *, overwrite: bool) -> None:
    if not overwrite:
        with suppress(OSError):  # Unlike a rename, this never replaces. Memory cards lack it.
            target.hardlink_to(partial)
            discard(partial)
            return
        require_absent(target)
    partial.replace(target)


def discard(partial: Path) -> None:
    with suppress(OSError):
        partial.unlink()


def flush(path: Path) -> None:
    """After a power cut, a file that was renamed before it reached the disk may be empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _tag(target: Path) -> str:
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]


def at_work_in(folder: Path) -> AbstractContextManager[object]:
    """For as long as any process is, the folder is not idle."""
    return _locking(folder, alone=False)


def is_idle(folder: Path) -> bool:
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
