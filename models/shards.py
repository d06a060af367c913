"""The packed training pictures: JPEG bytes and labels, in files small enough to copy about."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from anonymizer.core.boxes import Floats

SHARD_BYTES = 4_000_000


class Mark(IntEnum):
    """What a labelled box says."""

    ABSENT = 0  # Pads a table.
    IGNORED = 1  # Neither a target nor ground.
    LOOSE = 2  # A target, drawn in some other way than ours.
    DRAWN = 3


@dataclass(frozen=True)
class Entry:
    """`labels` has rows of `x1, y1, x2, y2, mark`."""

    collection: str
    size: tuple[int, int]
    labels: Floats
    jpeg: bytes


def write(entries: Iterable[Entry], folder: Path, stem: str) -> None:
    for number, shard in enumerate(_filled(entries)):
        index = [(e.collection, e.size, e.labels.round(1).tolist(), len(e.jpeg)) for e in shard]
        np.savez_compressed(
            folder / f"{stem}.{number:03d}.npz",
            index=np.frombuffer(json.dumps(index).encode(), np.uint8),
            jpegs=np.frombuffer(b"".join(entry.jpeg for entry in shard), np.uint8),
        )


def _filled(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    shard, held = list[Entry](), 0
    for entry in entries:
        shard.append(entry)
        held += len(entry.jpeg)
        if held > SHARD_BYTES:
            yield shard
            shard, held = [], 0
    if shard:
        yield shard


def read(path: Path) -> list[Entry]:
    with np.load(path) as shard:
        index, jpegs = json.loads(shard["index"].tobytes()), shard["jpegs"]
    parts = np.split(jpegs, np.cumsum([length for *_, length in index])[:-1])
    return [
        Entry(collection, tuple(size), np.reshape(labels, (-1, 5)), part.tobytes())
        for (collection, size, labels, _), part in zip(index, parts, strict=True)
    ]
