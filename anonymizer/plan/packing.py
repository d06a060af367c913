"""Tables of whole numbers as small NumPy archives: each column is stored as its differences."""

import io
from collections.abc import Mapping
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

MOST_UNPACKED_BYTES = 1 << 30


def pack(columns: Mapping[str, NDArray[Any]]) -> bytes:
    """Columns are one-dimensional, and neighbouring rows should be alike."""
    steps: dict[str, Any] = {
        name: _narrowed(np.diff(column.astype(np.int64), prepend=0))
        for name, column in columns.items()
    }
    np.savez_compressed(archive := io.BytesIO(), **steps)
    return archive.getvalue()


def unpack(data: bytes) -> dict[str, NDArray[np.int64]]:
    if sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist()) > MOST_UNPACKED_BYTES:
        raise ValueError(f"a table is past the limit of {MOST_UNPACKED_BYTES:,} bytes")
    with np.load(io.BytesIO(data)) as archive:
        return {name: archive[name].cumsum(dtype=np.int64) for name in archive.files}


def _narrowed(values: NDArray[np.int64]) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(-1 - np.abs(values).max(initial=0)))
