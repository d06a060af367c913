"""Leaves a finished MP4 or MOV with its ICC profile, and the 360-degree marks that programs read.

PyAV cannot pass on a profile. The marks are the boxes of Spherical Video V1 and V2. FFmpeg writes
only V2, and only into MP4. Into both it writes Apple's `vexu`, which lacks the pose and the views'
packing, yet overrules them.
"""

import io
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from anonymizer.media.video.marks import CUBEMAP, EQUIRECTANGULAR, Marks

SPHERICAL_ROOM_BYTES = 1000
HANDLER_FIELDS_BYTES, STSD_FIELDS_BYTES, SAMPLE_ENTRY_FIELDS_BYTES = 24, 8, 78
STEREO_MODES = {3: (1, "top-bottom"), 1: (2, "left-right")}  # By Matroska's numbers: V2's and V1's.
V1_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
V1_RECORD = (
    '<?xml version="1.0"?><rdf:SphericalVideo'
    ' xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    ' xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">{}</rdf:SphericalVideo>'
)


def roomy_name(marks: Marks) -> str:
    """For the picture's track. The marks take the place of its blanks, so nothing else moves."""
    return "VideoHandler" + " " * (SPHERICAL_ROOM_BYTES + len(marks.icc_profile or b""))


def restate_marks(path: Path, marks: Marks) -> None:
    """The picture must be the first track, and have a `roomy_name`."""
    with path.open("r+b") as file:
        start, end = 0, path.stat().st_size
        for wanted in (b"moov", b"trak"):
            start, end = next((a, b) for kind, a, b in _boxes(file, start, end) if kind == wanted)
        file.seek(start)
        track = _edited(file.read(end - start), [b"mdia", b"hdlr"], _nameless)
        way = [b"mdia", b"minf", b"stbl", b"stsd"]
        track = _edited(track, way, lambda stsd: _with_marks(stsd, marks)) + _v1_box(marks)
        file.seek(start)
        file.write(track + _box(b"free", bytes(end - start - len(track) - 8)))


def _nameless(handler: bytes) -> bytes:
    return handler[:HANDLER_FIELDS_BYTES] + b"\0"


def _with_marks(stsd: bytes, marks: Marks) -> bytes:
    codec, entry = _children(stsd[STSD_FIELDS_BYTES:])[0]
    fields, children = entry[:SAMPLE_ENTRY_FIELDS_BYTES], entry[SAMPLE_ENTRY_FIELDS_BYTES:]
    boxes = [box for box in _children(children) if box[0] not in (b"vexu", b"st3d", b"sv3d")]
    if marks.icc_profile:
        boxes.append((b"colr", b"prof" + marks.icc_profile))
    version = bytes(4)
    if modes := STEREO_MODES.get(marks.stereo_mode or 0):
        boxes.append((b"st3d", version + bytes([modes[0]])))
    if (sphere := marks.sphere) and sphere.is_writable:
        pose = _box(b"prhd", version + struct.pack(">3i", sphere.yaw, sphere.pitch, sphere.roll))
        mapping = _box(b"cbmp" if sphere.projection == CUBEMAP else b"equi", sphere.details)
        boxes.append((b"sv3d", _box(b"svhd", version + b"\0") + _box(b"proj", pose + mapping)))
    return stsd[:STSD_FIELDS_BYTES] + _box(codec, fields + b"".join(_box(*box) for box in boxes))


def _v1_box(marks: Marks) -> bytes:
    if not marks.sphere or marks.sphere.projection != EQUIRECTANGULAR:
        return b""
    facts = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "unknown"}
    facts["ProjectionType"] = "equirectangular"
    if modes := STEREO_MODES.get(marks.stereo_mode or 0):
        facts["StereoMode"] = modes[1]
    elements = (f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in facts.items())
    return _box(b"uuid", V1_UUID + V1_RECORD.format("".join(elements)).encode())


def _edited(body: bytes, way: list[bytes], edit: Callable[[bytes], bytes]) -> bytes:
    """`body` with `edit` applied to that of the box at the end of `way`."""
    if not way:
        return edit(body)
    return b"".join(
        _box(kind, _edited(inner, way[1:], edit) if kind == way[0] else inner)
        for kind, inner in _children(body)
    )


def _children(body: bytes) -> list[tuple[bytes, bytes]]:
    return [(kind, body[start:end]) for kind, start, end in _boxes(io.BytesIO(body), 0, len(body))]


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each one's kind, and where its body starts and ends."""
    while start + 8 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        yield kind, file.tell(), start + size
        start += size


def _box(kind: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + kind + body
