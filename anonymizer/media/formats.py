"""Which names mean which formats, and how large a picture may be."""

import re
from collections.abc import Iterable
from pathlib import Path

from anonymizer.errors import OutputError

STANDARD_STREAM = "-"

MOST_VIDEO_PIXELS = 8192 * 8192
MOST_PHOTO_PIXELS = 256_000_000
MOST_ANIMATION_PIXELS = 1_000_000_000  # Over all frames or pages, which are held until saved.

MUXERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".3gp": "3gp",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".ts": "mpegts",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
    ".avi": "avi",
    ".flv": "flv",
}
READ_ONLY_VIDEO = frozenset(
    [
        ".264",
        ".265",
        ".3g2",
        ".asf",
        ".dav",
        ".divx",
        ".dv",
        ".f4v",
        ".h264",
        ".h265",
        ".hevc",
        ".ivf",
        ".lrv",
        ".m2t",
        ".m2v",
        ".mjpeg",
        ".mjpg",
        ".mod",
        ".mpeg",
        ".mpg",
        ".mxf",
        ".nut",
        ".obu",
        ".ogv",
        ".qt",
        ".rm",
        ".rmvb",
        ".tod",
        ".vob",
        ".wmv",
        ".wtv",
        ".y4m",
    ]
)
# None of these can make FFmpeg open another file or address, as playlists and manifests do.
DEMUXERS = (
    "asf,av1,avi,dhav,dv,flv,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mxf,nut,obu,ogg,rm,vc1,wtv,yuv4mpegpipe"
)
PHOTO_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".jpe": "JPEG",
    ".jfif": "JPEG",
    ".mpo": "JPEG",
    ".png": "PNG",
    ".apng": "PNG",
    ".webp": "WEBP",
    ".gif": "GIF",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".avif": "AVIF",
    ".heic": "HEIF",
    ".heif": "HEIF",
    ".hif": "HEIF",
    ".jp2": "JPEG2000",
    ".ppm": "PPM",
    ".pgm": "PPM",
    ".pnm": "PPM",
    ".tga": "TGA",
}
# TIFF files by their first bytes, in which only a small preview is an ordinary picture.
CAMERA_RAW = frozenset(
    f".{ending}"
    for ending in "3fr arw cr2 dcr dng erf fff gpr iiq kdc mef mos nef nrw pef sr2 srf srw".split()  # noqa: SIM905
)


def suffix_of(name: str | Path) -> str:
    return Path(name).suffix.lower()


def photo_ending(kind: str) -> str:
    """The usual ending of one of Pillow's formats."""
    return next(ending for ending, named in PHOTO_FORMATS.items() if named == kind)


def is_writable(name: str | Path) -> bool:
    return suffix_of(name) in MUXERS or suffix_of(name) in PHOTO_FORMATS


def is_media(name: str | Path) -> bool:
    return is_writable(name) or suffix_of(name) in READ_ONLY_VIDEO


def is_address(source: str | Path) -> bool:
    """A stream URL or a camera. A `Path` is never a URL, whatever it is called."""
    pattern = r"(?i)[a-z][a-z0-9+.-]+://.*|camera:.+|/dev/video\d+"
    return isinstance(source, str) and bool(re.fullmatch(pattern, source))


def label(source: str | Path) -> str:
    """How messages and reports name a source. A URL's password and query may be secrets."""
    if source == STANDARD_STREAM:
        return "standard input"
    return re.sub(r"(?<=://).*@|\?.*", "", str(source)) if is_address(source) else str(source)


def wrong_ending(name: str, target: str | Path, kind: str, endings: Iterable[str]) -> OutputError:
    remedy = f"name an output that ends in one of {' '.join(endings)}"
    return OutputError(f"{target}: {name} is a {kind}; {remedy}")
