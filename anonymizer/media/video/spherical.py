"""Leaves a finished MP4 or MOV with the 360-degree marks that most programs read.

Those are the boxes of Spherical Video V2. FFmpeg writes them only into MP4. Into both it writes
Apple's `vexu`, which lacks the pose and the packing of the views, and yet overrules them.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from anonymizer.media.video.marks import CUBEMAP, Marks

WAY_TO_PICTURE = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
STSD_FIELDS_BYTES, SAMPLE_ENTRY_FIELDS_BYTES = 8, 78
STEREO_MODES = {3: 1, 1: 2}  # From Matroska's numbers: top and bottom, and side by side.


def restate_marks(path: Path, marks: Marks) -> None:
    """The picture is the first track. Boxes can be added only to an index at the file's end."""
    with path.open("r+b") as file:
        length = file.seek(0, os.SEEK_END)
        parents, start, end = [], 0, length
        for name in WAY_TO_PICTURE:
            start, end = next((a, b) for kind, a, b in _boxes(file, start, end) if kind == name)
            parents.append((start, end))
            start += 8
        _, start, end = next(_boxes(file, start + STSD_FIELDS_BYTES, end))
        parents.append((start, end))
        first_child = start + 8 + SAMPLE_ENTRY_FIELDS_BYTES
        children = {kind: (a, b) for kind, a, b in _boxes(file, first_child, end)}
        if b"sv3d" not in children and b"st3d" not in children and parents[0][1] == length:
            _insert(file, max(b for _, b in children.values()), _v2_boxes(marks), parents)
        if b"vexu" in children:
            file.seek(children[b"vexu"][0] + 4)
            file.write(b"free")


def _v2_boxes(marks: Marks) -> bytes:
    boxes, version = b"", bytes(4)
    if mode := STEREO_MODES.get(marks.stereo_mode or 0):
        boxes += _box(b"st3d", version + bytes([mode]))
    if (sphere := marks.sphere) and sphere.is_writable:
        pose = _box(b"prhd", version + struct.pack(">3i", sphere.yaw, sphere.pitch, sphere.roll))
        mapping = _box(b"cbmp" if sphere.projection == CUBEMAP else b"equi", sphere.details)
        boxes += _box(b"sv3d", _box(b"svhd", version + b"\0") + _box(b"proj", pose + mapping))
    return boxes


def _insert(file: BinaryIO, place: int, data: bytes, parents: list[tuple[int, int]]) -> None:
    file.seek(place)
    rest = file.read()
    file.seek(place)
    file.write(data + rest)
    for start, end in parents:
        file.seek(start)
        file.write((end - start + len(data)).to_bytes(4))


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each one's kind, start and end."""
    while start + 8 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        yield kind, start, start + size
        start += size


def _box(kind: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + kind + body
