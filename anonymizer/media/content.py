"""What kind of file something is, by its first bytes. Its ending decides only where they cannot."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from anonymizer.media.formats import CAMERA_RAW, PHOTO_FORMATS, is_media, suffix_of

type Medium = Literal["photo", "video"]

HEAD_BYTES = 512
PHOTO_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])",
    "HEIF": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "PPM": rb"P[1-6](?:(?:\s|#[^\n]*\n)+\d+){2}\s",
}
VIDEO_SIGNATURES = {
    "MP4": rb"....(?:ftyp(?!crx )|styp|moov|moof|mdat)|\0...(?:wide|free|skip)",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "MPEG-TS": rb"(?:G.{187}){2}G|(?:....G.{187}){2}....G",
    "MPEG-PS": rb"\0\0\x01[\xba\xb3\xb0]|IMKH",
    "H.264 and HEVC": rb"\0?\0\0\x01(?:[\x09\x27\x47\x67]|[\x40\x46]\x01)",
    "AVI": rb"RIFF....AVI ",
    "ASF": rb"\x30\x26\xb2\x75\x8e\x66",
    "MXF": rb"\x06\x0e\x2b\x34\x02\x05",
    "DV": rb"\x1f\x07\0[\x3f\xbf]",
    "WTV": rb"\xb7\xd8\0\x20",
    "others": rb"FLV\x01|OggS|nut/multimedia|DKIF|YUV4MPEG2|\.RMF|DHAV|DAHUA",
}
_PHOTO = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), mark) for name, mark in PHOTO_SIGNATURES.items()),
    re.DOTALL,
)
_VIDEO = re.compile(b"|".join(VIDEO_SIGNATURES.values()), re.DOTALL)


def photo_format(data: bytes) -> str | None:
    """Pillow's name of the format that `data` starts in. TGA has no signature."""
    match = _PHOTO.match(data[:HEAD_BYTES])
    return match.lastgroup if match else None


def head_of(path: Path) -> bytes:
    """Nothing of a pipe or a device, which may block, and whose bytes can be read only once."""
    with suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb", buffering=0) as file:
                return file.read(HEAD_BYTES)
    return b""


def kind_of(path: Path, head: bytes) -> Medium | None:
    found, suffix = photo_format(head), suffix_of(path)
    if found == "JPEG" and suffix in (".mjpeg", ".mjpg"):  # One JPEG after another.
        return "video"
    if found:
        return None if found == "TIFF" and suffix in CAMERA_RAW else "photo"
    if _VIDEO.match(head):
        return "video"
    return "photo" if suffix in PHOTO_FORMATS else "video" if is_media(path) else None


def is_photo(path: Path) -> bool:
    return kind_of(path, head_of(path)) == "photo"
