"""A photo's metadata: the little that says how to show it, and the rest, which may identify."""

import io
from dataclasses import dataclass
from typing import Any, Self

from PIL import ExifTags, Image, PngImagePlugin

from anonymizer.media.inventory import Inventory

Tag, Directory = ExifTags.Base, ExifTags.IFD

DESCRIPTIVE_TAGS = (
    Tag.ImageDescription,
    Tag.Make,
    Tag.Model,
    Tag.Software,
    Tag.DateTime,
    Tag.Artist,
    Tag.Copyright,
)
LONGEST_TAG = 1024  # A longer value, like a maker's note, may hold a preview.
DISPLAY_KEYS = ("icc_profile", "dpi", "nclx_profile")
PNG_COLOUR_CHUNKS = {b"cHRM": 32, b"cICP": 4, b"gAMA": 4, b"sRGB": 1}  # And their lengths.
PNG_SIGNATURE_BYTES, CRC_BYTES = 8, 4
PRIVATE_KEYS = {
    "xmp": "XMP",
    "comment": "comment",
    "photoshop": "IPTC and Photoshop data",
    "mp": "previews and gain maps",
    "thumbnails": "thumbnail",
    "depth_images": "depth map",
    "aux": "gain maps and mattes",
}


@dataclass(frozen=True)
class PhotoTags:
    display: dict[str, Any]
    exif: Image.Exif
    """Rebuilt from plain values alone, so it cannot hold a picture."""
    never_kept: list[str]

    @classmethod
    def of(cls, image: Image.Image, data: bytes) -> Self:
        source, exif = image.getexif(), Image.Exif()
        exif.update(_plain({tag: source[tag] for tag in DESCRIPTIVE_TAGS if tag in source}))
        for directory in (Directory.Exif, Directory.GPSInfo):
            values = _plain(source.get_ifd(directory))
            for pointer in (Tag.MakerNote, Directory.Interop):
                values.pop(pointer, None)
            if values:
                exif[directory] = values
        never_kept = [name for key, name in PRIVATE_KEYS.items() if image.info.get(key)]
        if image.format != "TIFF" and Tag.JpegIFOffset in source.get_ifd(Directory.IFD1):
            never_kept.append("thumbnail")
        if getattr(image, "text", None):
            never_kept.append("text")
        if image.format == "JPEG" and not data.rstrip(b"\0").endswith(b"\xff\xd9"):
            never_kept.append("trailer")
        display = {key: image.info[key] for key in DISPLAY_KEYS if image.info.get(key)}
        if image.format == "PNG":
            display["pnginfo"] = _colour_chunks(data)
        return cls(display, exif, never_kept)

    def options(
        self, inventory: Inventory, *, keep_tags: bool, keep_profile: bool
    ) -> dict[str, Any]:
        """What to pass to Pillow's `save`."""
        options = dict(self.display)
        if not keep_profile:
            options.pop("icc_profile", None)
        inventory.kept += ["ICC profile"] * ("icc_profile" in options)
        inventory.removed += self.never_kept
        if len(self.exif):
            fate = inventory.kept if keep_tags else inventory.removed
            fate += ["EXIF tags"] + ["GPS position"] * (Directory.GPSInfo in self.exif)
            if keep_tags:
                options["exif"] = self.exif.tobytes()
        return options


def _colour_chunks(png: bytes) -> PngImagePlugin.PngInfo:
    file, kept = io.BytesIO(png), PngImagePlugin.PngInfo()
    file.seek(PNG_SIGNATURE_BYTES)
    chunks = PngImagePlugin.ChunkStream(file)
    while (chunk := chunks.read())[0] != b"IDAT":
        name, start, length = chunk
        if PNG_COLOUR_CHUNKS.get(name) == length:
            kept.add(name, file.read(length))
        file.seek(start + length + CRC_BYTES)
    return kept


def _plain(values: dict[int, Any]) -> dict[int, Any]:
    return {
        tag: value
        for tag, value in values.items()
        if not isinstance(value, bytes | str | tuple) or len(value) <= LONGEST_TAG
    }
