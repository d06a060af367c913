"""The framing of PNG, WebP and AVIF files, where Pillow gives no access to what lies in it."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
RIFF_HEADER_BYTES = 12

type Chunk = tuple[bytes, memoryview]


def png_chunks(data: bytes) -> Iterator[Chunk]:
    start, view = len(PNG_SIGNATURE), memoryview(data)
    while start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        yield name, view[start + 8 : start + 8 + length]
        start += length + 12


def png_chunk(name: bytes, body: bytes | memoryview) -> bytes:
    checksum = zlib.crc32(body, zlib.crc32(name))
    return b"".join([struct.pack(">I4s", len(body), name), body, struct.pack(">I", checksum)])


def riff_chunks(data: bytes | memoryview, start: int = RIFF_HEADER_BYTES) -> Iterator[Chunk]:
    view = memoryview(data)
    while start + 8 <= len(data):
        name, length = struct.unpack_from("<4sI", data, start)
        yield name, view[start + 8 : start + 8 + length]
        start += 8 + length + length % 2


def riff_chunk(name: bytes, body: bytes | memoryview) -> bytes:
    return b"".join([struct.pack("<4sI", name, len(body)), body, bytes(len(body) % 2)])


def item_properties(data: bytes | bytearray) -> list[Chunk]:
    """The property boxes of an AVIF's primary picture, as views into `data`."""
    with suppress(KeyError, IndexError, struct.error):  # A bare sequence has no such picture.
        meta = dict(_boxes(dict(_boxes(memoryview(data)))[b"meta"][4:]))
        store = dict(_boxes(meta[b"iprp"]))
        boxes, table = list(_boxes(store[b"ipco"])), store[b"ipma"]
        item_bytes = 4 if table[0] else 2
        index_bytes = 2 if table[3] & 1 else 1
        start, mask = 8, (1 << 8 * index_bytes - 1) - 1
        while start < len(table):
            first = start + item_bytes + 1
            end = first + table[first - 1] * index_bytes
            if int.from_bytes(table[start : first - 1]) == int.from_bytes(meta[b"pitm"][4:]):
                entries = (table[at : at + index_bytes] for at in range(first, end, index_bytes))
                return [boxes[n - 1] for entry in entries if (n := int.from_bytes(entry) & mask)]
            start = end
    return []


def colour_codes_in(avif: bytes | bytearray) -> memoryview | None:
    """Where the primaries and the transfer are stated, in two bytes each."""
    boxes = (body for name, body in item_properties(avif) if name == b"colr")
    return next((body[4:8] for body in boxes if bytes(body[:4]) == b"nclx"), None)


def _boxes(view: memoryview) -> Iterator[Chunk]:
    while len(view) >= 8:
        length, name = struct.unpack_from(">I4s", view)
        header = 8
        if length == 1:
            length, header = int.from_bytes(view[8:16]), 16
        length = length if length >= header else len(view)
        yield name, view[header:length]
        view = view[length:]
