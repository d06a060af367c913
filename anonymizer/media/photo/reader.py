"""Reads a photo as upright pages of samples."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence, JpegImagePlugin, UnidentifiedImageError

from anonymizer.core.canvas import Samples
from anonymizer.errors import InputError
from anonymizer.media.formats import (
    MOST_ANIMATION_PIXELS,
    MOST_PHOTO_PIXELS,
    PHOTO_FORMATS,
    suffix_of,
)
from anonymizer.media.photo import deep_colour
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.tags import PhotoTags

Image.MAX_IMAGE_PIXELS = MOST_PHOTO_PIXELS  # Pillow's own limit is below today's phones.

ANIMATED = {"GIF", "PNG", "WEBP", "AVIF"}


STORED_MODES = {"L", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F"}
LOSSLESS_TIFF = {"raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"}

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
HEIC_REMEDY = 'HEIC needs an extra: pip install ".[heic]"'
# For each EXIF orientation: whether to transpose, and then the steps along rows and columns.
TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1)}
TURNS |= {7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass
class Photo:
    pages: list[Page]
    tags: PhotoTags
    format: str
    encoder_options: dict[str, Any]
    """Those that repeat the source's quality, when it is saved in the same format."""

    @classmethod
    def read(cls, data: bytes, name: str, *, salvage: bool = False) -> Self:
        if salvage and data.startswith(JPEG_START):
            data += JPEG_END  # The decoder then fills in whatever is missing with grey.
        with _as_input_error(name), _open(io.BytesIO(data)) as image:
            kind = "JPEG" if image.format == "MPO" else str(image.format)
            # A JPEG's further pictures are previews, gain maps or a second eye.
            count = 1 if kind == "JPEG" else getattr(image, "n_frames", 1)
            options = _encoder_options(image, kind, data)
            pages: list[Page] = []
            pixels, clock_s, tags = 0, 0.0, None
            for index, frame in zip(range(count), ImageSequence.Iterator(image), strict=False):
                if (
                    index
                    and kind == "TIFF"
                    and frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
                ):
                    continue  # A reduced copy of an earlier page.
                pixels += frame.width * frame.height
                if frame.width * frame.height > MOST_PHOTO_PIXELS or pixels > MOST_ANIMATION_PIXELS:
                    raise Image.DecompressionBombError
                page = _page(frame, deep_colour.read(frame, data, index))
                tags = tags or PhotoTags.of(frame, data)
                if count > 1 and kind in ANIMATED:
                    page.time_s, page.still = clock_s, False
                    clock_s += max(page.duration_ms, 10) / 1000
                pages.append(page)
            assert tags is not None
            return cls(pages, tags, kind, options)


def is_photo(path: Path) -> bool:
    """By content where it is known, so that a misnamed file still works; otherwise by name."""
    if suffix_of(path) in (".mjpeg", ".mjpg"):
        return False
    with suppress(OSError, Image.DecompressionBombError), path.open("rb") as file, _open(file):
        return True
    return suffix_of(path) in PHOTO_FORMATS


def read_bytes(path: Path) -> bytes:
    with _as_input_error(str(path)):
        return path.read_bytes()


def _open(file: IO[bytes]) -> Image.Image:
    with suppress(UnidentifiedImageError):  # The other plug-ins take long to load.
        return Image.open(file, formats=("JPEG", "PNG"))
    known = set(PHOTO_FORMATS.values()) - (set() if has_heif() else {"HEIF"})
    return Image.open(file, formats=sorted(known, key=lambda kind: (kind == "TGA", kind)))


@cache
def has_heif() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _page(frame: Image.Image, deep: Samples | None) -> Page:
    frame.load()
    orientation = frame.getexif().get(ExifTags.Base.Orientation, 1)
    duration_ms = frame.info.get("duration", 0)
    if deep is not None:
        samples, mode = deep, {2: "LA", 3: "RGB", 4: "RGBA"}[deep.shape[2]]
    else:
        if frame.mode.startswith("I;16"):
            frame = Image.fromarray(np.asarray(frame).astype(np.uint16))
        elif frame.mode not in STORED_MODES or "transparency" in frame.info:
            base = "L" if frame.mode in ("1", "L") else "RGB"
            frame = frame.convert(base + "A" * frame.has_transparency_data)
        samples, mode = np.atleast_3d(np.array(frame)), frame.mode
    if mode == "I":  # OpenCV cannot resize 32-bit integers.
        samples = samples.astype(np.uint16 if 0 <= samples.min() <= samples.max() < 2**16 else "f4")
    transposed, down, across = TURNS.get(orientation, (0, 1, 1))
    upright = (samples.swapaxes(0, 1) if transposed else samples)[::down, ::across]
    return Page(np.ascontiguousarray(upright), mode, duration_ms=duration_ms)


def _encoder_options(image: Image.Image, kind: str, data: bytes) -> dict[str, Any]:
    options = {key: image.info[key] for key in ("loop",) if key in image.info}
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # The same tables round untouched blocks back to the very same values.
        sampling = JpegImagePlugin.get_sampling(image)
        options |= {"quality": -1, "qtables": image.quantization, "subsampling": max(sampling, 0)}
    elif kind == "WEBP":
        options |= {"lossless": b"VP8L" in data[:65536], "exact": True}
    elif kind == "TIFF":
        compression = image.info.get("compression")
        options["compression"] = compression if compression in LOSSLESS_TIFF else "tiff_lzw"
    return options


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(
            f"{name}: past the limit of {MOST_PHOTO_PIXELS:,} pixels a picture, "
            f"or {MOST_ANIMATION_PIXELS:,} over all frames"
        ) from error
    except UnidentifiedImageError as error:
        needs_extra = PHOTO_FORMATS.get(suffix_of(name)) == "HEIF" and not has_heif()
        cause = HEIC_REMEDY if needs_extra else "not a photo that can be read"
        raise InputError(f"{name}: {cause}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged: {error}"
        raise InputError(f"{name}: {cause}") from error
