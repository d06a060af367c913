"""Writes TIFF pages of any depth, each with its own tags."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tifffile

from anonymizer.media.photo import deep, exif, xmp
from anonymizer.media.photo.page import Page, squeezed
from anonymizer.media.photo.tags import GEOTIFF_TYPES, Tags

PHOTOMETRIC = {"RGB": "rgb", "RGBA": "rgb", "CMYK": "separated"}
# tifffile writes no EXIF or GPS directory. A tag one below each holds its place in the order.
STAND_INS: dict[int, int] = {
    directory: directory - 1 for directory in (exif.Directory.Exif, exif.Directory.GPSInfo)
}


def write(pages: Sequence[Page], tags: Sequence[Tags], compression: str | None = "zlib") -> bytes:
    file = io.BytesIO()
    directories = [exif.directories(own.exif_values) for own in tags]
    with tifffile.TiffWriter(file, byteorder="<") as tiff:
        for page, own, nested in zip(pages, tags, directories, strict=True):
            samples = deep.premultiplied(page.samples) if page.premultiplied else page.samples
            alpha = "assocalpha" if page.premultiplied else "unassalpha"
            tiff.write(
                squeezed(samples),
                photometric=PHOTOMETRIC.get(page.mode, "minisblack"),
                planarconfig="contig" if samples.shape[2] > 1 else None,
                extrasamples=[alpha] if page.has_alpha else None,
                compression=compression,
                predictor=bool(compression) and samples.dtype.kind == "u",
                resolution=own.dpi,
                iccprofile=own.profile,
                extratags=list(_extra_tags(own, nested)),
                software=False,
                metadata=None,
                maxworkers=1,
            )
    if any(nested.keys() & STAND_INS for nested in directories):
        _append_directories(file, directories)
    return file.getvalue()


def _extra_tags(tags: Tags, nested: dict[int, dict[int, Any]]) -> Iterator[Any]:
    """Each as its code, type, count and value."""
    for tag, text in nested.get(exif.MAIN, {}).items():
        encoded = text if isinstance(text, bytes) else str(text).encode("latin-1", "replace")
        yield tag, "s", 0, encoded
    yield from ((STAND_INS[directory], "I", 1, 0) for directory in nested.keys() & STAND_INS)
    if tags.xmp_values:
        packet = xmp.write(tags.xmp_values)
        yield exif.Tag.XMLPacket, "B", len(packet), packet
    for tag, value in tags.geotiff.items():
        yield tag, GEOTIFF_TYPES[tag], np.size(value), value


def _append_directories(file: io.BytesIO, directories: list[dict[int, dict[int, Any]]]) -> None:
    with tifffile.TiffFile(io.BytesIO(file.getvalue())) as tiff:
        for page, nested in zip(tiff.pages, directories, strict=True):
            for directory in nested.keys() & STAND_INS:
                file.write(bytes(file.seek(0, io.SEEK_END) % 2))
                offset = file.tell()
                file.write(exif.directory_bytes(directory, nested[directory], offset))
                file.seek(page.aspage().tags[STAND_INS[directory]].offset)
                file.write(struct.pack("<HHII", directory, tifffile.DATATYPE.LONG, 1, offset))
