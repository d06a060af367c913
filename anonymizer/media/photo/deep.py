"""Reads pictures of more than 8 bits a sample, which Pillow would silently reduce."""

import io
import re

import cv2
import numpy as np
from PIL import ExifTags, Image

from anonymizer.core.canvas import Samples
from anonymizer.media.photo.chunks import item_properties

PEAK = 65535
MODES = {1: "I;16", 2: "LA", 3: "RGB", 4: "RGBA"}  # By the number of channels.
DECODERS = {"PNG": "png_decode", "AVIF": "avif_decode", "JPEG2000": "jpeg2k_decode"}
PNG_DEPTH_OFFSET = 24
WHITE_IS_ZERO, PREMULTIPLIED, UNSIGNED = 0, 1, 1  # TIFF's codes, each of its own tag.
PNM_PEAK = re.compile(rb"P[2356](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


def bits_of(image: Image.Image, data: bytes) -> int:
    """How many bits a sample has in the picture that `image` is at."""
    match image.format:
        case "PNG":
            return data[PNG_DEPTH_OFFSET]
        case "TIFF":
            return int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)))
        case "HEIF":
            return int(image.info.get("bit_depth", 8))
        case "AVIF":
            return max([8, *(body[5] for name, body in item_properties(data) if name == b"pixi")])
        case "JPEG2000":  # The first component's depth follows the codestream's geometry.
            return (data[data.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1
        case "PPM" if header := PNM_PEAK.match(data):
            return int(header[1]).bit_length()
    return 8


def read(image: Image.Image, data: bytes, bits: int) -> tuple[Samples, str] | None:
    """Samples that span 16 bits, with straight alpha, and their mode. None leaves it to Pillow."""
    if not 8 < bits <= 16:
        return None
    match image.format:
        case "TIFF":
            return _tiff(image, data) if bits == 16 else None
        case "HEIF":
            import pillow_heif

            picture = pillow_heif.open_heif(io.BytesIO(data), False)[image.tell()]
            samples = np.atleast_3d(np.array(picture))
            samples = straightened(samples) if picture.premultiplied_alpha else samples
        case "PNG" | "AVIF" if getattr(image, "is_animated", False):
            return None
        case "PNG" | "AVIF" | "JPEG2000":
            import imagecodecs

            samples = getattr(imagecodecs, DECODERS[image.format])(data)
            samples = _spanning(np.atleast_3d(samples), 2**bits - 1)
        case "PPM" if image.mode == "RGB" and (header := PNM_PEAK.match(data)):
            bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
            if bgr is None:
                raise ValueError("its samples cannot be decoded")
            samples = _spanning(bgr[..., ::-1], int(header[1]))
        case _:
            return None
    return samples, MODES[samples.shape[2]]


def is_premultiplied(image: Image.Image) -> bool:
    extra = image.getexif().get(ExifTags.Base.ExtraSamples, 0) if image.format == "TIFF" else 0
    return bool(np.ravel(extra)[:1] == PREMULTIPLIED)


def straightened(samples: Samples) -> Samples:
    """Undoes `premultiplied`, which then gives the very same samples back."""
    alpha = samples[..., -1:].astype(np.uint32)
    colours = (samples[..., :-1] * np.uint32(PEAK) + alpha // 2) // np.maximum(alpha, 1)
    return np.dstack([np.minimum(colours, PEAK), alpha]).astype(np.uint16)


def premultiplied(samples: Samples) -> Samples:
    alpha = samples[..., -1:].astype(np.uint32)
    return np.dstack([(samples[..., :-1] * alpha + PEAK // 2) // PEAK, alpha]).astype(np.uint16)


def _spanning(samples: Samples, peak: int) -> Samples:
    if samples.dtype != np.uint16:
        raise ValueError(f"samples of type {samples.dtype} are not supported")
    if peak == PEAK:
        return samples
    return ((np.minimum(samples, peak) * np.uint32(PEAK) + peak // 2) // peak).astype(np.uint16)


def _tiff(image: Image.Image, data: bytes) -> tuple[Samples, str] | None:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = file.pages[image.tell()].aspage()
        if page.sampleformat != UNSIGNED:
            return None
        # By plane, depth, row, column and interleaved sample.
        stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.concatenate(stored, axis=-1)[..., : len(image.getbands())]
    if page.photometric == WHITE_IS_ZERO:
        samples = PEAK - samples
    samples = straightened(samples) if is_premultiplied(image) else samples
    return samples, "CMYK" if image.mode == "CMYK" else MODES[samples.shape[2]]
