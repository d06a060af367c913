"""Writes PNG, GIF and WebP frame by frame, since Pillow's own writers merge repeated frames."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from typing import Any

import cv2
import numpy as np
from PIL import GifImagePlugin, Image

from anonymizer.core.canvas import Samples
from anonymizer.media.photo import exif, xmp
from anonymizer.media.photo.chunks import (
    PNG_SIGNATURE,
    png_chunk,
    png_chunks,
    riff_chunk,
    riff_chunks,
)
from anonymizer.media.photo.page import Page, as_image, squeezed
from anonymizer.media.photo.tags import PNG_XMP, Tags

type Area = tuple[slice, slice]

METRES_PER_INCH = 0.0254
MOST_SHORT = 65535
GIF_CLEAR, GIF_LEAVE, GIF_ERASE = 255, 1, 2  # A colour's index, and two ways to end a frame.
WEBP_FLAGS = {b"ICCP": 0x20, b"ALPH": 0x10, b"EXIF": 0x08, b"XMP ": 0x04, b"ANIM": 0x02}
WEBP_REPLACE = b"\x02"  # Rather than blend with the frame before.


def png(pages: Sequence[Page], tags: Tags, plays: int, *, has_poster: bool) -> Iterator[bytes]:
    frames, sequence = len(pages) - has_poster, count()
    is_animated = len(pages) > 1
    areas = [*_changes(pages[:has_poster]), *_changes(pages[has_poster:])]
    for index, (page, area) in enumerate(zip(pages, areas, strict=True)):
        chunks = list(png_chunks(_encoded_png(page.samples[area])))
        if not index:
            yield PNG_SIGNATURE + png_chunk(*chunks[0])
            yield from (png_chunk(name, body) for name, body in _png_tags(tags))
            if is_animated:
                yield png_chunk(b"acTL", struct.pack(">II", frames, plays))
        if is_animated and index >= has_poster:
            seconds = min(page.duration_ms / 1000, MOST_SHORT)
            delay = Fraction(seconds).limit_denominator(int(MOST_SHORT / max(seconds, 1)))
            left, top, *size = _placing(area)
            control = (next(sequence), *size, left, top, delay.numerator, delay.denominator)
            yield png_chunk(b"fcTL", struct.pack(">5I2H2x", *control))
        for body in (body for name, body in chunks if name == b"IDAT"):
            number = struct.pack(">I", next(sequence)) if index else b""
            yield png_chunk(b"fdAT" if index else b"IDAT", number + body)
    yield png_chunk(b"IEND", b"")


def gif(pages: Sequence[Page], plays: int) -> Iterator[bytes]:
    yield b"GIF89a" + struct.pack("<HHBxx", *pages[0].size, 0xF0) + bytes(6)
    if plays != 1:
        repeats = max(min(plays, MOST_SHORT) - 1, 0)
        yield b"!\xff\x0bNETSCAPE2.0" + struct.pack("<BBHx", 3, 1, repeats)
    # A pixel cannot be made transparent again except by erasing the frame that drew it.
    erases = any(page.has_alpha and page.samples[..., -1].min() < 128 for page in pages)
    areas = [_whole(page) for page in pages] if erases else _changes(pages)
    for index, (page, area) in enumerate(zip(pages, areas, strict=True)):
        if erases:
            drawn = page.samples[..., -1] >= 128
        elif index:
            drawn = (page.samples[area] != pages[index - 1].samples[area]).any(axis=2)
        else:
            drawn = np.ones(page.samples.shape[:2], bool)
        is_full = bool(drawn.all()) and not erases
        yield from GifImagePlugin.getdata(
            _paletted(page.rgb()[area], drawn, GIF_CLEAR + is_full),
            _placing(area)[:2],
            duration=min(round(page.duration_ms / 10), MOST_SHORT) * 10,
            disposal=GIF_ERASE if erases else GIF_LEAVE,
            transparency=None if is_full else GIF_CLEAR,
            include_color_table=True,
        )
    yield b";"


def webp(pages: Sequence[Page], tags: Tags, plays: int, options: dict[str, Any]) -> bytes:
    frames = []
    for page, area in zip(pages, _changes(pages), strict=True):
        as_image(page.samples[area], page.mode).save(file := io.BytesIO(), "WEBP", **options)
        coded = (
            riff_chunk(*chunk) for chunk in riff_chunks(file.getvalue()) if chunk[0] != b"VP8X"
        )
        left, top, width, height = _placing(area)
        placing = _triples(left // 2, top // 2, width - 1, height - 1, round(page.duration_ms))
        frames.append(riff_chunk(b"ANMF", placing + WEBP_REPLACE + b"".join(coded)))
    before = {b"ICCP": tags.profile, b"ANIM": struct.pack("<4xH", min(plays, MOST_SHORT))}
    after = {
        b"EXIF": exif.write(tags.exif_values) if tags.exif_values else None,
        b"XMP ": xmp.write(tags.xmp_values) if tags.xmp_values else None,
    }
    present = before | after | {b"ALPH": pages[0].has_alpha}
    flags = sum(flag for name, flag in WEBP_FLAGS.items() if present[name])
    header = struct.pack("<I", flags) + _triples(*(side - 1 for side in pages[0].size))
    first, last = ([riff_chunk(k, v) for k, v in part.items() if v] for part in (before, after))
    return riff_chunk(
        b"RIFF", b"".join([b"WEBP", riff_chunk(b"VP8X", header), *first, *frames, *last])
    )


def _changes(pages: Sequence[Page]) -> Iterator[Area]:
    """The part of each page that differs from the last: never empty, and at even offsets."""
    for index, page in enumerate(pages):
        if not index:
            yield _whole(page)
            continue
        changed = (page.samples != pages[index - 1].samples).any(axis=2)
        left, top, width, height = cv2.boundingRect(changed.view(np.uint8))
        rows = slice(top - top % 2, top + max(height, 1))
        columns = slice(left - left % 2, left + max(width, 1))
        yield rows, columns


def _whole(page: Page) -> Area:
    return slice(0, page.size[1]), slice(0, page.size[0])


def _placing(area: Area) -> tuple[int, int, int, int]:
    rows, columns = area
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _paletted(rgb: Samples, drawn: Samples, colours: int) -> Image.Image:
    """Only the pixels that are drawn compete for the palette."""
    indices = np.full(drawn.shape, GIF_CLEAR, np.uint8)
    palette = b""
    if drawn.any():
        # Pillow's default merges near colours even where the palette has room for all.
        reduced = Image.fromarray(rgb[drawn][None]).quantize(colours, Image.Quantize.MEDIANCUT)
        indices[drawn] = np.asarray(reduced)[0]
        palette = bytes(reduced.getpalette() or [])
    image = Image.fromarray(indices)
    image.putpalette(palette.ljust(3 * 256, b"\0"))
    return image


def _encoded_png(samples: Samples) -> bytes:
    if samples.dtype == np.uint16:
        import imagecodecs

        return bytes(imagecodecs.png_encode(squeezed(samples)))
    as_image(samples).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _png_tags(tags: Tags) -> Iterator[tuple[bytes, bytes]]:
    if tags.colour_codes:
        yield b"cICP", bytes([*tags.colour_codes, 0, 1])  # RGB, in full range.
    if tags.profile:
        yield b"iCCP", b"ICC Profile\0\0" + zlib.compress(tags.profile)
    yield from (chunk for chunk in tags.png.items() if not (tags.profile and chunk[0] == b"sRGB"))
    if tags.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(dpi / METRES_PER_INCH) for dpi in tags.dpi), 1)
    if tags.exif_values:
        yield b"eXIf", exif.write(tags.exif_values)
    if tags.xmp_values:
        yield b"iTXt", PNG_XMP + bytes(4) + xmp.write(tags.xmp_values)
