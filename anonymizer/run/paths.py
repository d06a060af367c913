"""Checks on the files that a run writes besides its pictures."""

import os
from pathlib import Path

from anonymizer.errors import OutputError


def require_writable(path: Path) -> None:
    """Refuse now what would otherwise fail after all the work."""
    if path.is_dir():
        raise OutputError(f"{path}: is a folder")
    nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise OutputError(f"{path}: cannot be written, since {nearest} is not a writable folder")
