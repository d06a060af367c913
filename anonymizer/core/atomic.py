"""Files that appear whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from anonymizer.errors import OutputError


@contextmanager
def writing(target: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`, and move it into place if the block succeeds.

    The hidden name depends only on the target, so a retry clears what a killed run left.
    """
    tag = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    partial = target.with_name(f".{tag}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        # Held open, so that no other run's file can take over its inode number.
        with partial.open("xb") as claim:

            def is_ours() -> bool:
                return partial.exists() and os.path.samestat(
                    os.fstat(claim.fileno()), partial.stat()
                )

            try:
                yield partial
                if not is_ours():
                    raise OutputError(f"{target}: another run is writing it")
                if not overwrite:
                    require_absent(target)
            except BaseException:
                if is_ours():
                    claim.close()
                    with suppress(OSError):
                        partial.unlink()
                raise
        partial.replace(target)
    except OSError as error:
        raise OutputError(f"{target}: cannot be written: {error.strerror or error}") from error


def write_whole(target: Path, data: bytes, *, overwrite: bool = True) -> None:
    with writing(target, overwrite=overwrite) as partial:
        partial.write_bytes(data)


def require_absent(target: Path) -> None:
    if os.path.lexists(target):
        raise OutputError(f"{target}: already exists; use --overwrite to replace it")
