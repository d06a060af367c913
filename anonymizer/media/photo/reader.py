"""Reads a photo as upright pages of samples."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from anonymizer.core.canvas import Samples
from anonymizer.errors import InputError
from anonymizer.media.content import photo_format
from anonymizer.media.formats import MOST_ANIMATION_PIXELS, MOST_PHOTO_PIXELS
from anonymizer.media.photo import deep, jpeg, xmp
from anonymizer.media.photo.chunks import item_properties, riff_chunks
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.tags import Tags

Image.MAX_IMAGE_PIXELS = MOST_PHOTO_PIXELS  # Pillow's own limit is below today's phones.

Tag = ExifTags.Base

ANIMATED = {"GIF", "PNG", "WEBP", "AVIF"}
PAGED = {"TIFF", "HEIF"}
STORED_MODES = {"L", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F"}
HEIC_REMEDY = 'HEIC needs an extra: pip install ".[heic]"'
# What the decoders raise at a damaged file.
DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    ArithmeticError,
    struct.error,
    cv2.error,
)
# For each EXIF orientation: whether to transpose, and then the steps along rows and columns.
UPRIGHT = (False, 1, 1)
TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass
class Photo:
    format: str
    pages: list[Page] = field(default_factory=list)
    tags: list[Tags] = field(default_factory=list)
    """One for each page."""
    primary: int = 0
    """The page that a viewer shows."""
    plays: int = 1
    """How often an animation is shown; 0 is for ever."""
    has_poster: bool = False
    """Whether the first page is only for viewers that cannot animate a PNG."""
    encoder_options: dict[str, Any] = field(default_factory=dict)
    """Those that repeat the source's quality, when it is saved in the same format."""
    is_salvaged: bool = False

    @classmethod
    def read(cls, data: bytes, name: str, *, salvage: bool = False) -> Self:
        if photo_format(data) == "HEIF" and not has_heif():
            raise InputError(f"{name}: {HEIC_REMEDY}")
        with _as_input_error(name):
            try:
                return cls._decoded(data)
            except OSError:
                if photo_format(data) != "JPEG":
                    raise
                is_whole = jpeg.lacks_only_its_end(data)
                if not (is_whole or salvage):
                    raise
                # The decoder fills in whatever is missing with grey.
                return replace(cls._decoded(data + jpeg.END), is_salvaged=not is_whole)

    @classmethod
    def _decoded(cls, data: bytes) -> Self:
        with open_image(data) as image:
            kind = "JPEG" if image.format == "MPO" else str(image.format)
            if kind == "TIFF" and _is_camera_raw(image, data):
                raise NotImplementedError("camera raw files are not read; export a TIFF or JPEG")
            photo = cls(kind, primary=image.tell(), plays=_plays(image))
            photo.has_poster = bool(image.info.get("default_image"))
            photo.encoder_options = _encoder_options(image, data)
            # A JPEG's further pictures are previews, gain maps or a second eye.
            count = 1 if kind == "JPEG" else getattr(image, "n_frames", 1)
            pixels, clock_s = 0, 0.0
            for index in range(count):
                image.seek(index)
                if index and kind == "TIFF" and image.getexif().get(Tag.NewSubfileType, 0) & 1:
                    first = photo.tags[0]  # This page is a reduced copy of an earlier one.
                    photo.tags[0] = replace(first, never_kept=(*first.never_kept, "previews"))
                    continue
                area = image.width * image.height
                if kind in PAGED:
                    pixels += area
                elif not index:  # An animation's frames all have the size of the first.
                    pixels = area * count
                if area > MOST_PHOTO_PIXELS or pixels > MOST_ANIMATION_PIXELS:
                    raise Image.DecompressionBombError
                page, tags = _picture(image, data, None if kind in PAGED else photo)
                if count > 1 and kind in ANIMATED and (index or not photo.has_poster):
                    page.time_s, page.still = clock_s, False
                    clock_s += max(page.duration_ms, 10) / 1000
                photo.pages.append(page)
                photo.tags.append(tags)
            return photo


def read_bytes(path: Path) -> bytes:
    with _as_input_error(str(path)):
        return path.read_bytes()


def open_image(data: bytes) -> Image.Image:
    """Only the plug-in that the signature names is tried, since all together take long to load."""
    kind = photo_format(data) or "TGA"
    if kind == "HEIF":
        has_heif()
    return Image.open(io.BytesIO(data), formats=[kind])


@cache
def has_heif() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _picture(image: Image.Image, data: bytes, animation: Photo | None) -> tuple[Page, Tags]:
    """The frames of an animation share the tags of the first."""
    is_tiff = image.format == "TIFF"
    bits = deep.bits_of(image, data)
    found = deep.read(image, data, bits)
    if not (found or is_tiff):
        image.load()
    tags = animation.tags[0] if animation and animation.tags else Tags.of(image, data)
    turn = TURNS.get(Image.Image.getexif(image).get(Tag.Orientation, 1), UPRIGHT)
    transposed, down, across = turn
    is_premultiplied = bool(found) and deep.is_premultiplied(image)
    samples, mode = found or _samples(image)
    if image.format == "AVIF":
        samples = _inside_aperture(samples, data)
    if found or not is_tiff:  # Pillow turns a TIFF as it decodes it.
        samples = (samples.swapaxes(0, 1) if transposed else samples)[::down, ::across]
    if turn != UPRIGHT:
        dpi = tags.dpi[::-1] if tags.dpi and transposed else tags.dpi
        tags = replace(tags, dpi=dpi, geotiff={})
    page = Page(np.ascontiguousarray(samples), mode, duration_ms=image.info.get("duration", 0))
    page.bits = bits
    page.premultiplied = is_premultiplied
    page.wraps = xmp.wraps(tags.xmp_values)
    return page, tags


def _samples(image: Image.Image) -> tuple[Samples, str]:
    if image.mode.startswith("I;16"):
        image = Image.fromarray(np.asarray(image).astype(np.uint16))
    elif image.mode not in STORED_MODES or "transparency" in image.info:
        base = "L" if image.mode in ("1", "L", "La") else "RGB"
        image = image.convert(f"{base}A" if image.has_transparency_data else base)
    samples = np.atleast_3d(np.array(image))
    if image.mode == "I":  # OpenCV cannot resize 32-bit integers.
        samples = samples.astype(np.uint16 if 0 <= samples.min() <= samples.max() < 2**16 else "f4")
    return samples, image.mode


def _inside_aperture(samples: Samples, data: bytes) -> Samples:
    """What an AVIF's crop hides must stay hidden. Its decoder leaves that to the caller."""
    if (box := dict(item_properties(data)).get(b"clap")) is None:
        return samples
    terms = struct.unpack_from(">4IiIiI", box)
    width, height, right, down = (terms[n] / terms[n + 1] for n in range(0, 8, 2))
    left = max(round((samples.shape[1] - width) / 2 + right), 0)
    top = max(round((samples.shape[0] - height) / 2 + down), 0)
    inside = samples[top : top + round(height), left : left + round(width)]
    if not inside.size:
        raise ValueError("its crop lies outside it")
    return inside


def _is_camera_raw(image: Image.Image, data: bytes) -> bool:
    tags = image.getexif()
    is_preview = tags.get(Tag.NewSubfileType, 0) & 1 and Tag.SubIFDs in tags
    return bool(is_preview or Tag.DNGVersion in tags or data[8:11] == b"CR\x02")


def _plays(image: Image.Image) -> int:
    loop = image.info.get("loop")
    if image.format == "GIF" and loop != 0:  # It counts the repeats, and by default has none.
        return (loop or 0) + 1
    return loop or 0


def _encoder_options(image: Image.Image, data: bytes) -> dict[str, Any]:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # The same tables round untouched blocks back to the very same values.
        sampling = JpegImagePlugin.get_sampling(image)
        return {"quality": -1, "qtables": image.quantization, "subsampling": max(sampling, 0)}
    match image.format:
        case "WEBP":
            chunks = dict(riff_chunks(data))
            frame = dict(riff_chunks(chunks[b"ANMF"], 16)) if b"ANMF" in chunks else chunks
            return {"lossless": b"VP8L" in frame}
        case "TIFF" if image.info.get("compression") == "raw":
            return {"compression": None}
        case "HEIF" if image.info.get("chroma") in (422, 444):
            return {"chroma": image.info["chroma"]}
    return {}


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
        raise InputError(f"{name}: not a photo that can be read") from error
    except NotImplementedError as error:
        raise InputError(f"{name}: {error}") from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged: {error}"
        raise InputError(f"{name}: {cause}") from error
