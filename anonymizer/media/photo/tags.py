"""A picture's metadata: the little that says how to show it, and the rest, which may identify."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from PIL import ExifTags, Image

from anonymizer.media.photo import exif, xmp
from anonymizer.media.photo.chunks import colour_codes_in, png_chunks

Tag = ExifTags.Base

EXIF_PREFIX = b"Exif\0\0"
PNG_XMP = b"XML:com.adobe.xmp\0"
PNG_COLOUR_CHUNKS = {b"cHRM": 32, b"gAMA": 4, b"sRGB": 1}  # And their lengths.
PNG_LEVEL_CHUNKS = {b"mDCV": 24, b"cLLI": 8}
HEIF_LEVELS = (
    "content_light_level",
    "mastering_display_colour_volume",
    "ambient_viewing_environment",
    "nominal_diffuse_white_luminance",
)
SRGB = (1, 13)  # Primaries and transfer.
SRGB_CODES = {SRGB, (2, 2), (1, 2), (2, 13)}  # 2 is "unspecified".
GEOTIFF_TYPES = {33550: "d", 33922: "d", 34264: "d", 34735: "H", 34736: "d", 34737: "s"}
PROFILE_SPACES = {"RGB": [b"RGB "], "CMYK": [b"CMYK"]}
GREY_PROFILE_SPACES = [b"GRAY", b"RGB "]
PRIVATE_KEYS = {
    "comment": "comment",
    "photoshop": "IPTC and Photoshop data",
    "mp": "previews and gain maps",
    "thumbnails": "thumbnail",
    "depth_images": "depth map",
    "aux": "gain maps and mattes",
}
PRIVATE_TIFF_TAGS = {
    Tag.IPTCNAA: "IPTC and Photoshop data",
    Tag.ImageResources: "IPTC and Photoshop data",
    Tag.SubIFDs: "previews",
    37724: "Photoshop layers",
}


@dataclass(frozen=True)
class Tags:
    profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    colour_codes: tuple[int, int] | None = None
    """Primaries and transfer by H.273, unless they are sRGB's."""
    png: dict[bytes, bytes] = field(default_factory=dict)
    levels: dict[str, Any] = field(default_factory=dict)
    """HDR levels, under pillow-heif's names."""
    exif_values: exif.Values = field(default_factory=dict)
    xmp_values: xmp.Properties = field(default_factory=dict)
    geotiff: dict[int, Any] = field(default_factory=dict)
    never_kept: tuple[str, ...] = ()

    @classmethod
    def of(cls, image: Image.Image, data: bytes) -> Self:
        """Those of the picture that `image` is at. It is not decoded."""
        info = dict(image.info)
        png = {}
        never_kept = list(_private_parts(image, data))
        if image.format == "PNG":  # Pillow finds what follows the pixels only by decoding them.
            for name, body in png_chunks(data):
                if (PNG_COLOUR_CHUNKS | PNG_LEVEL_CHUNKS | {b"cICP": 4}).get(name) == len(body):
                    png[name] = bytes(body)
                elif name == b"eXIf":
                    image.info["exif"] = bytes(body)
                elif name[1:] in (b"EXt", b"TXt") and body[: len(PNG_XMP)] != PNG_XMP:
                    never_kept.append("text")
        stated = Image.Image.getexif(image)
        if image.format == "TIFF":  # A page's `info` keeps what earlier pages left in it.
            info["icc_profile"] = stated.get(Tag.InterColorProfile)
            info["xmp"] = stated.get(Tag.XMLPacket)
            has_unit = Tag.XResolution in stated and stated.get(Tag.ResolutionUnit) != 1
            info["dpi"] = info.get("dpi") if has_unit else None
            never_kept += [name for tag, name in PRIVATE_TIFF_TAGS.items() if tag in stated]
        else:
            with suppress(*exif.MALFORMED):
                if Tag.JpegIFOffset in stated.get_ifd(exif.Directory.IFD1):
                    never_kept.append("thumbnail")
        properties, says_more = xmp.read(_as_bytes(info["xmp"])) if info.get("xmp") else ({}, False)
        if says_more:
            never_kept.append("XMP")
        dpi = tuple(map(float, info.get("dpi") or (0, 0)))
        codes = _colour_codes(image, data, png.pop(b"cICP", None))
        return cls(
            profile=info.get("icc_profile") or None,
            dpi=(dpi[0], dpi[1]) if all(1 < value < 2**16 for value in dpi) else None,
            colour_codes=None if codes in SRGB_CODES else codes,
            png=png,
            levels={key: info[key] for key in HEIF_LEVELS if key in info},
            exif_values=exif.read(stated),
            xmp_values=properties,
            geotiff={tag: stated[tag] for tag in GEOTIFF_TYPES if tag in stated},
            never_kept=tuple(never_kept),
        )

    def allowed(self, *, keep_metadata: bool, keep_gps: bool) -> Self:
        is_placed = keep_gps or keep_metadata
        wanted = {"colour tags", "GPS position", "capture time"} if is_placed else {"colour tags"}
        subjects = exif.subjects(self.exif_values)
        return replace(
            self,
            exif_values={
                k: v for k, v in self.exif_values.items() if keep_metadata or subjects[k] in wanted
            },
            xmp_values={k: v for k, v in self.xmp_values.items() if is_placed or k in xmp.PANORAMA},
            geotiff=self.geotiff if is_placed else {},
            never_kept=(),
        )

    def for_mode(self, mode: str) -> Self:
        """A profile of another colour space would make readers refuse the file, or misread it."""
        spaces = PROFILE_SPACES.get(mode.removesuffix("A"), GREY_PROFILE_SPACES)
        fits = self.profile and self.profile[16:20] in spaces
        return self if fits else replace(self, profile=None)

    def parts(self) -> list[str]:
        """What a summary calls them."""
        present = {
            "ICC profile": self.profile,
            "resolution": self.dpi,
            "colour tags": self.colour_codes or self.png.keys() & PNG_COLOUR_CHUNKS,
            "HDR levels": self.levels or self.png.keys() & PNG_LEVEL_CHUNKS,
            "panorama tags": self.xmp_values.keys() & xmp.PANORAMA,
            "GPS position": self.xmp_values.keys() & xmp.POSITION,
            "capture time": self.xmp_values.keys() & xmp.TIME,
            "map coordinates": self.geotiff,
        }
        named = [name for name, value in present.items() if value]
        return [*named, *sorted(set(exif.subjects(self.exif_values).values())), *self.never_kept]

    def options(self) -> dict[str, Any]:
        """What to pass to Pillow's `save`."""
        options = {
            "icc_profile": self.profile,
            "dpi": self.dpi,
            "exif": self.exif_values and EXIF_PREFIX + exif.write(self.exif_values),
            "xmp": self.xmp_values and xmp.write(self.xmp_values),
        }
        return {key: value for key, value in options.items() if value}


def _private_parts(image: Image.Image, data: bytes) -> Iterator[str]:
    yield from (name for key, name in PRIVATE_KEYS.items() if image.info.get(key))
    if image.format == "JPEG" and not data.rstrip(b"\0").endswith(b"\xff\xd9"):
        yield "trailer"
    if image.format == "HEIF" and data[8:12] in (b"msf1", b"hevc", b"hevx"):
        yield "image sequence"


def _colour_codes(image: Image.Image, data: bytes, cicp: bytes | None) -> tuple[int, int] | None:
    if cicp:
        return cicp[0], cicp[1]
    if nclx := image.info.get("nclx_profile"):
        return int(nclx["color_primaries"]), int(nclx["transfer_characteristics"])
    if image.format == "AVIF" and (codes := colour_codes_in(data)):
        return struct.unpack(">HH", codes)
    return None


def _as_bytes(packet: Any) -> bytes:
    packet = packet[0] if isinstance(packet, tuple) else packet
    return packet if isinstance(packet, bytes) else str(packet).encode()
