"""Reads a photo as upright pages of samples, and writes it back from an allow-list."""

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

from anonymizer.boxes import Pixels
from anonymizer.cover.canvas import Canvas, Coding, Samples
from anonymizer.errors import InputError, OutputError
from anonymizer.media import deep_colour
from anonymizer.media.formats import (
    MOST_ANIMATION_PIXELS,
    MOST_PHOTO_PIXELS,
    PHOTO_FORMATS,
    suffix_of,
)
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo_tags import PhotoTags
from anonymizer.picture import Picture

Image.MAX_IMAGE_PIXELS = MOST_PHOTO_PIXELS  # Pillow's own limit is below today's phones.

ANIMATED = {"GIF", "PNG", "WEBP", "AVIF"}
PAGED = {"TIFF", "HEIF"}
OPAQUE = {"JPEG", "PPM", "BMP"}
CMYK_CAPABLE = {"JPEG", "TIFF"}
STORED_MODES = {"L", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F"}
LOSSLESS_TIFF = {"raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"}
QUALITY = 95
HEIC_REMEDY = 'HEIC needs an extra: pip install ".[heic]"'
# For each EXIF orientation: whether to transpose, and then the steps along rows and columns.
TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1)}
TURNS |= {7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass
class Page:
    """A page or a frame. `samples` is `(rows, columns, channels)`; `mode` is Pillow's name."""

    samples: Samples
    mode: str
    time_s: float = 0
    duration_ms: float = 0
    still: bool = True

    @property
    def size(self) -> tuple[int, int]:
        return self.samples.shape[1], self.samples.shape[0]

    @property
    def _colours(self) -> int:
        return self.samples.shape[2] - self.mode.endswith("A")

    @property
    def _peak(self) -> float:
        # Deep samples often use only part of their range, as those of 12-bit cameras do.
        if self.samples.dtype == np.uint8:
            return 255
        return 65535 if self.mode in ("LA", "RGB", "RGBA") else float(self.samples.max()) or 1

    def eight_bit(self) -> Samples:
        if self.samples.dtype == np.uint8:
            return self.samples
        return np.atleast_3d(cv2.convertScaleAbs(self.samples, alpha=255 / self._peak))

    def rgb(self) -> Pixels:
        samples = self.eight_bit()
        return samples if self.mode == "RGB" else np.asarray(self.image(samples).convert("RGB"))

    def image(self, samples: Samples) -> Image.Image:
        if self.mode == "CMYK":
            return Image.frombytes("CMYK", self.size, samples.tobytes())
        return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)

    def pictures(self) -> list[Picture]:
        views = [self.rgb()]
        if self.mode.endswith("A") and (alpha := self.eight_bit()[..., -1]).min() < 255:
            opacity = alpha / np.float32(255)
            backdrop = np.full_like(views[0], 255 if views[0].mean() < 200 else 0)
            views.append(cv2.blendLinear(views[0], backdrop, opacity, 1 - opacity))  # type: ignore[arg-type]
        return [Picture(view, still=self.still) for view in views]

    def canvas(self) -> Canvas:
        colours, peak = self._colours, self._peak
        coding = (
            Coding.cmyk() if colours == 4 else (Coding.rgb if colours == 3 else Coding.grey)(peak)
        )
        alpha = self.samples[..., colours:] if self.mode.endswith("A") else None
        return Canvas([self.samples[..., :colours]], coding, *self.size, alpha)


@dataclass
class Photo:
    pages: list[Page]
    tags: PhotoTags
    format: str
    encoder_options: dict[str, Any]
    """Those that repeat the source's quality, when it is saved in the same format."""

    @classmethod
    def read(cls, data: bytes, name: str) -> Self:
        with _as_input_error(name), _open(io.BytesIO(data)) as image:
            kind = "JPEG" if image.format == "MPO" else str(image.format)
            # A JPEG's further pictures are previews, gain maps or a second eye.
            count = 1 if kind == "JPEG" else getattr(image, "n_frames", 1)
            options = _encoder_options(image, kind, data)
            pages: list[Page] = []
            pixels, clock_s, tags = 0, 0.0, None
            for index, frame in zip(range(count), ImageSequence.Iterator(image), strict=False):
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

    def save(self, file: IO[bytes], name: str, inventory: Inventory, *, keep_tags: bool) -> None:
        """Write in the format that `name` asks for."""
        kind, first = PHOTO_FORMATS[suffix_of(name)], self.pages[0]
        if kind == "HEIF" and not _has_heif():
            raise OutputError(f"{name}: {HEIC_REMEDY}")
        if len(self.pages) > 1 and kind not in ANIMATED | PAGED:
            raise OutputError(f"{name}: {kind} cannot hold {len(self.pages)} frames or pages")
        if kind in ANIMATED and len({page.size for page in self.pages}) > 1:
            raise OutputError(f"{name}: {kind} cannot hold pages of different sizes")
        keeps_profile = first.mode != "CMYK" or kind in CMYK_CAPABLE
        options = self.tags.options(inventory, keep_tags=keep_tags, keep_profile=keeps_profile)
        inventory.kept.insert(0, "{} ({}x{}, {})".format(kind, *first.size, first.mode))
        if deep_colour.write([page.samples for page in self.pages], kind, file, options):
            return
        images = [_as_image(page, kind, inventory) for page in self.pages]
        if kind in ("JPEG", "WEBP", "AVIF", "HEIF"):
            options["quality"] = QUALITY
        if kind == self.format:
            options |= self.encoder_options
        if len(images) > 1:
            options |= {"save_all": True, "append_images": images[1:]}
            if kind in ANIMATED:
                options["duration"] = [page.duration_ms for page in self.pages]
            if kind == "GIF" and first.mode.endswith("A"):
                options["disposal"] = 2  # Or each frame would show through the next.
        try:
            images[0].save(file, kind, **options)
        except (ValueError, RuntimeError) as error:
            raise OutputError(f"{name}: cannot be written as {kind}: {error}") from error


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
    known = set(PHOTO_FORMATS.values()) - (set() if _has_heif() else {"HEIF"})
    return Image.open(file, formats=sorted(known, key=lambda kind: (kind == "TGA", kind)))


@cache
def _has_heif() -> bool:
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


def _as_image(page: Page, kind: str, inventory: Inventory) -> Image.Image:
    holds_depth = kind == "TIFF" or (kind in ("PNG", "PPM", "JPEG2000") and page.mode != "F")
    samples = page.samples if holds_depth and page.samples.shape[2] == 1 else page.eight_bit()
    if samples is not page.samples:
        inventory.warnings.append(f"{kind} is written with 8 bits a sample")
    image = page.image(samples)
    if page.mode == "CMYK" and kind not in CMYK_CAPABLE:
        return image.convert("RGB")
    if page.mode.endswith("A") and kind in OPAQUE:
        inventory.remove("transparency")
        # What the transparency hid must stay hidden.
        flat = Image.new(page.mode[:-1], image.size, "white")
        flat.paste(image, mask=image.getchannel("A"))
        return flat
    return image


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
        needs_extra = PHOTO_FORMATS.get(suffix_of(name)) == "HEIF" and not _has_heif()
        cause = HEIC_REMEDY if needs_extra else "not a photo that can be read"
        raise InputError(f"{name}: {cause}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged: {error}"
        raise InputError(f"{name}: {cause}") from error
