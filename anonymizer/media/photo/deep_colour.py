"""Colour photos of more than 8 bits a sample, which Pillow would silently reduce."""

import io
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from anonymizer.core.canvas import Samples

PNG_DEPTH_OFFSET = 24


def read(frame: Image.Image, data: bytes, index: int) -> Samples | None:
    """The page as 16-bit RGB or RGBA, turned as far as Pillow turns it; None if it is not deep."""
    if frame.mode not in ("RGB", "RGBA"):
        return None
    buffer = np.frombuffer(data, np.uint8)
    if (
        frame.format == "PNG"
        and data[PNG_DEPTH_OFFSET] == 16
        and not getattr(frame, "is_animated", 0)
    ):
        return _swap_red_and_blue(cv2.imdecode(buffer, cv2.IMREAD_UNCHANGED))
    if frame.format == "TIFF" and np.max(frame.getexif()[ExifTags.Base.BitsPerSample]) == 16:
        _, pages = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED, range=(index, index + 1))
        return _swap_red_and_blue(pages[0] if pages else None)
    if frame.format == "HEIF" and frame.info.get("bit_depth", 8) > 8:
        import pillow_heif

        return np.array(pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)[index])
    return None


def write(pages: list[Samples], kind: str, file: IO[bytes], options: dict[str, Any]) -> bool:
    """Return False, having written nothing, unless the pages are deep colour that `kind` holds."""
    if not all(page.dtype == np.uint16 and page.shape[2] >= 3 for page in pages):
        return False
    if kind == "PNG" and len(pages) == 1:
        chunks = {cv2.IMAGE_METADATA_ICCP: options.get("icc_profile")}
        chunks[cv2.IMAGE_METADATA_EXIF] = options.get("exif", b"").removeprefix(b"Exif\0\0")
        present = {key: np.frombuffer(chunk, np.uint8) for key, chunk in chunks.items() if chunk}
        bgr = _swap_red_and_blue(pages[0])
        file.write(
            cv2.imencodeWithMetadata(".png", bgr, [*present], [*present.values()])[1].tobytes()
        )
    elif kind == "TIFF":
        import tifffile

        with tifffile.TiffWriter(file) as tiff:
            for page in pages:
                profile = options.get("icc_profile")
                tiff.write(
                    page, photometric="rgb", compression="zlib", iccprofile=profile, metadata=None
                )
    elif kind == "HEIF":
        import pillow_heif

        heif = pillow_heif.HeifFile()  # type: ignore[no-untyped-call]
        for page in pages:
            mode = "RGBA"[: page.shape[2]] + ";16"
            heif.add_frombytes(mode, page.shape[1::-1], page.tobytes()).info.update(options)
        heif.save(file, quality=95)
    else:
        return False
    return True


def _swap_red_and_blue(samples: Samples | None) -> Samples:
    if samples is None:
        raise ValueError("its samples cannot be decoded")
    return np.ascontiguousarray(samples[..., [2, 1, 0, 3][: samples.shape[2]]])
