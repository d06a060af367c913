"""EXIF values, sorted by what they give away. They are rebuilt, so they cannot hold a picture."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from PIL import ExifTags, Image, TiffImagePlugin

Tag, Gps, Directory = ExifTags.Base, ExifTags.GPS, ExifTags.IFD

type Values = dict[tuple[int, int], Any]
"""By directory and tag."""
type Subject = Literal["colour tags", "GPS position", "capture time", "EXIF tags"]

MAIN = 0
LONGEST_VALUE = 1024  # A longer one, like a maker's note, may hold a preview.
LONGEST_PLAIN_TEXT = 32  # Room for a date or a map datum.
DESCRIPTIVE = (
    Tag.ImageDescription,
    Tag.Make,
    Tag.Model,
    Tag.Software,
    Tag.DateTime,
    Tag.Artist,
    Tag.Copyright,
)
TIMES = {
    Tag.DateTime,
    Tag.DateTimeOriginal,
    Tag.DateTimeDigitized,
    Tag.OffsetTime,
    Tag.OffsetTimeOriginal,
    Tag.OffsetTimeDigitized,
    Tag.SubsecTime,
    Tag.SubsecTimeOriginal,
    Tag.SubsecTimeDigitized,
}
POSITIONS = set(Gps) - {Gps.GPSSatellites, Gps.GPSProcessingMethod, Gps.GPSAreaInformation}
# The size is that of the picture before it was turned upright.
NEVER_KEPT = {Tag.MakerNote, Directory.Interop, Tag.ExifImageWidth, Tag.ExifImageHeight}
# How cameras that embed no profile say that a JPEG is in Adobe RGB.
ADOBE_RGB: Values = {(Directory.Exif, Tag.ColorSpace): 0xFFFF, (Directory.Interop, 1): "R03"}
MALFORMED = (struct.error, TypeError, ValueError, KeyError, OSError, OverflowError, AttributeError)


def read(exif: Image.Exif) -> Values:
    values: Values = {(MAIN, tag): exif[tag] for tag in DESCRIPTIVE if tag in exif}
    for directory in (Directory.Exif, Directory.GPSInfo):
        with suppress(*MALFORMED):
            found = exif.get_ifd(directory).items()
            values |= {(directory, tag): value for tag, value in found if tag not in NEVER_KEPT}
    with suppress(*MALFORMED):
        if exif.get_ifd(Directory.Interop)[1] == "R03":
            values |= ADOBE_RGB
    return {key: value for key, value in values.items() if _length(value) <= LONGEST_VALUE}


def subjects(values: Values) -> dict[tuple[int, int], Subject]:
    def subject(directory: int, tag: int) -> Subject:
        if (directory, tag) in ADOBE_RGB and ADOBE_RGB.keys() <= values.keys():
            return "colour tags"
        if _length(values[directory, tag]) > LONGEST_PLAIN_TEXT:
            return "EXIF tags"
        if directory == Directory.GPSInfo:
            return "GPS position" if tag in POSITIONS else "EXIF tags"
        return "capture time" if tag in TIMES else "EXIF tags"

    return {key: subject(*key) for key in values}


def directories(values: Values) -> dict[int, dict[int, Any]]:
    """Without the values whose type their tag does not allow, which cameras do write."""
    nested: dict[int, dict[int, Any]] = {}
    for (directory, tag), value in values.items():
        with suppress(*MALFORMED):
            directory_bytes(directory, {tag: value}, 0)
            nested.setdefault(directory, {})[tag] = value
    if interop := nested.pop(Directory.Interop, None):
        nested[Directory.Exif][Directory.Interop] = interop
    return nested


def directory_bytes(directory: int, values: Mapping[int, Any], offset: int) -> bytes:
    """One little-endian directory, as it reads when it lies at `offset`."""
    table = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II", group=directory or None)
    table.update(values)
    return table.tobytes(offset)


def write(values: Values) -> bytes:
    """As a TIFF header and directories, without the `Exif` prefix that JPEG adds."""
    nested = directories(values)
    return b"II*\0\x08\0\0\0" + directory_bytes(MAIN, nested.pop(MAIN, {}) | nested, 8)


def _length(value: Any) -> int:
    return len(value) if isinstance(value, bytes | str | tuple) else 1
