"""Writes a photo from an allow-list: its pages, and how to show them."""

import io
import struct
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from PIL import Image

from anonymizer.errors import OutputError
from anonymizer.media.photo import animation, deep, exif, xmp
from anonymizer.media.photo.chunks import colour_codes_in
from anonymizer.media.photo.page import Page, as_image, squeezed
from anonymizer.media.photo.reader import ANIMATED, HEIC_REMEDY, PAGED, Photo, has_heif
from anonymizer.media.photo.tags import SRGB, Tags

OPAQUE = {"JPEG", "PPM", "BMP"}
CMYK_CAPABLE = {"JPEG", "TIFF"}
DEEP_CAPABLE = {"PNG", "TIFF", "HEIF", "AVIF", "JPEG2000", "PPM"}
QUALITY = 95
FULL_RANGE_BT601 = {"matrix_coefficients": 6, "full_range_flag": 1}


def encode(photo: Photo, kind: str, name: str) -> bytes:
    """`kind` is Pillow's name of the format, and `name` is what errors call the file."""
    if photo.has_poster and kind != "PNG":
        photo = replace(photo, pages=photo.pages[1:], tags=photo.tags[1:], has_poster=False)
    if kind == "HEIF" and not has_heif():
        raise OutputError(f"{name}: {HEIC_REMEDY}")
    if len(photo.pages) > 1 and kind not in ANIMATED | PAGED:
        raise OutputError(f"{name}: {kind} cannot hold {len(photo.pages)} frames or pages")
    if kind in ANIMATED and len({page.size for page in photo.pages}) > 1:
        raise OutputError(f"{name}: {kind} cannot hold pages of different sizes")
    pages = _fitted(photo.pages, kind)
    tags = [own.for_mode(page.mode) for own, page in zip(photo.tags, pages, strict=True)]
    try:
        return _encoded(replace(photo, pages=pages, tags=tags), kind)
    except (OSError, ValueError, RuntimeError, OverflowError, struct.error, cv2.error) as error:
        raise OutputError(f"{name}: cannot be written as {kind}: {error}") from error


def can_hold(kind: str, photo: Photo) -> bool:
    """Whether the format has room for all the photo's pages, transparency, depth and colours."""
    if kind == photo.format:
        return True
    page = photo.pages[0]
    return not (
        kind == "GIF"
        or (kind == "HEIF" and not has_heif())
        or (len(photo.pages) > 1 and (page.still or kind not in ANIMATED))
        or (page.has_alpha and kind in OPAQUE)
        or (page.bits > 8 and kind not in DEEP_CAPABLE)
    )


def _encoded(photo: Photo, kind: str) -> bytes:
    pages, tags, first = photo.pages, photo.tags[0], photo.pages[0]
    own = photo.encoder_options if kind == photo.format else {}
    options = {"quality": QUALITY, "exact": True} | own
    match kind:
        case "PNG":
            return b"".join(animation.png(pages, tags, photo.plays, has_poster=photo.has_poster))
        case "GIF":
            return b"".join(animation.gif(pages, photo.plays))
        case "WEBP" if len(pages) > 1:
            return animation.webp(pages, tags, photo.plays, options)
        case "TIFF":
            from anonymizer.media.photo import tiff  # Its library takes long to load.

            return tiff.write(pages, photo.tags, **own)
        case "HEIF":
            return _heif(photo, options)
        case "AVIF" if first.samples.dtype != np.uint8:
            return _with_colour_codes(_deep_avif(first, tags), tags)
        case "JPEG2000" if first.samples.dtype != np.uint8:
            import imagecodecs

            return bytes(
                imagecodecs.jpeg2k_encode(squeezed(first.samples), planar=False, reversible=True)
            )
        case "PPM" if first.samples.dtype != np.uint8:
            header = b"P%d\n%d %d\n65535\n" % (6 if first.mode == "RGB" else 5, *first.size)
            return header + first.samples.astype(">u2").tobytes()
    images = [as_image(page.samples, page.mode) for page in pages]
    if len(images) > 1:
        options |= {"append_images": images[1:], "duration": [round(p.duration_ms) for p in pages]}
    images[0].save(file := io.BytesIO(), kind, **options, **tags.options())
    return _with_colour_codes(file.getvalue(), tags) if kind == "AVIF" else file.getvalue()


def _fitted(pages: list[Page], kind: str) -> list[Page]:
    """The pages in a depth and mode that the format holds. An animation's frames share theirs."""
    if kind == "TIFF":
        return pages
    is_animated = len(pages) > 1 and kind in ANIMATED
    is_uniform = len({(page.mode, page.samples.dtype) for page in pages}) == 1
    holds_depth = kind in DEEP_CAPABLE and (not is_animated or (kind == "PNG" and is_uniform))
    pages = [_fitted_page(page, kind, holds_depth=holds_depth) for page in pages]
    if is_animated and len({page.mode for page in pages}) > 1:
        return [page.converted("RGBA") for page in pages]
    return pages


def _fitted_page(page: Page, kind: str, *, holds_depth: bool) -> Page:
    if page.mode == "CMYK":
        return page.converted("CMYK" if kind in CMYK_CAPABLE else "RGB")
    if page.has_alpha and kind in OPAQUE:  # What the transparency hid must stay hidden.
        image = as_image(page.eight_bit())
        flat = Image.new(page.mode[:-1], image.size, "white")
        flat.paste(image, mask=image.getchannel("A"))
        return replace(page, samples=np.atleast_3d(np.asarray(flat)), mode=flat.mode)
    if page.samples.dtype == np.uint8 or (holds_depth and page.samples.dtype == np.uint16):
        return page
    return page.converted(page.mode if page.samples.shape[2] > 1 else "L")


def _heif(photo: Photo, options: dict[str, Any]) -> bytes:
    import pillow_heif

    heif = pillow_heif.HeifFile()  # type: ignore[no-untyped-call]
    for page, tags in zip(photo.pages, photo.tags, strict=True):
        is_deep = page.samples.dtype != np.uint8
        mode = ("L", "LA", "RGB", "RGBA")[page.samples.shape[2] - 1]
        mode += ";16" if is_deep else ""
        info = heif.add_frombytes(mode, page.size, page.samples.tobytes()).info
        info.update(tags.options() | tags.levels, bit_depth=_coded_bits(page) if is_deep else 8)
        if tags.colour_codes:
            names = ("color_primaries", "transfer_characteristics")
            info.update(zip(names, tags.colour_codes, strict=True), **FULL_RANGE_BT601)
    heif.save(file := io.BytesIO(), primary_index=photo.primary, **options)
    return file.getvalue()


def _coded_bits(page: Page) -> int:
    """HEVC and AV1 offer 10 or 12."""
    return 12 if page.bits == 12 else 10


def _deep_avif(page: Page, tags: Tags) -> bytes:
    bits, channels = _coded_bits(page), page.samples.shape[2]
    order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]
    samples = np.rint(page.samples[..., order] * np.float32((2**bits - 1) / deep.PEAK))
    parts = {
        cv2.IMAGE_METADATA_ICCP: tags.profile,
        cv2.IMAGE_METADATA_EXIF: exif.write(tags.exif_values) if tags.exif_values else None,
        cv2.IMAGE_METADATA_XMP: xmp.write(tags.xmp_values) if tags.xmp_values else None,
    }
    present = {key: np.frombuffer(part, np.uint8) for key, part in parts.items() if part}
    options = [cv2.IMWRITE_AVIF_DEPTH, bits, cv2.IMWRITE_AVIF_QUALITY, QUALITY]
    coded = samples.astype(np.uint16, order="C")
    succeeded, data = cv2.imencodeWithMetadata(
        ".avif", coded, [*present], [*present.values()], options
    )
    if not succeeded:
        raise ValueError("the encoder failed")
    return data.tobytes()


def _with_colour_codes(avif: bytes, tags: Tags) -> bytes:
    """Neither encoder can be told them, and the container's word overrules the stream's."""
    data = bytearray(avif)
    if (codes := colour_codes_in(data)) and (tags.colour_codes or not tags.profile):
        codes[:] = struct.pack(">HH", *(tags.colour_codes or SRGB))
    return bytes(data)
