"""Blocks of regions that wait on disk, so that memory does not grow with a video's length."""

import os
from collections.abc import Iterable, Sequence
from typing import IO, Any


class Spool(Sequence[bytes]):
    """Several may share one `file`, on one thread."""

    def __init__(self, file: IO[bytes], blocks: Iterable[bytes] = ()) -> None:
        self._file, self._places = file, list[tuple[int, int]]()
        for block in blocks:
            self.append(block)

    def append(self, block: bytes) -> None:
        self._places.append((self._file.seek(0, os.SEEK_END), len(block)))
        self._file.write(block)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        position, size = self._places[index]
        self._file.seek(position)
        return self._file.read(size)
