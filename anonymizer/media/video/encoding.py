"""Chooses the codec and pixel format of an output."""

import re
from dataclasses import dataclass
from typing import Self

import av
from av import VideoFormat

from anonymizer.errors import SettingsError
from anonymizer.media.video import pixels
from anonymizer.media.video.traits import Traits
from anonymizer.media.video.tuning import Wishes, encoder_options

ALPHA_CODECS = {"mov": "prores_ks", "matroska": "ffv1", "webm": "libvpx-vp9"}
EDITING_CODECS = {"prores": "prores_ks", "dnxhd": "dnxhd"}
EDITING_MUXERS = {"mov", "mxf", "matroska"}
LEAST_DNXHR_SIZE, LEAST_X265_PX = (256, 120), 16
DELIVERY_CODECS = {"h264", "hevc", "vp9", "av1"}
STATE_ASPECT = {"h264", "hevc", "mpeg2video", "mpeg4", "ffv1"}
STATE_RANGE = {*DELIVERY_CODECS, "ffv1"}
FULL_CHROMA_MUXERS = {"matroska", "avi"}  # Not meant for browsers or QuickTime in any case.
# Hardware encoders take deep colour only with interleaved chroma, such as `p010le`.
YUV_FORMATS = re.compile(r"yuv[aj]?4(20|22|44)p(\d+le)?|nv1[26]|p[024]1\dle")
RGB_FORMATS = re.compile(r"gbra?p(\d+le)?|(rgb|bgr)(24|a|48[lb]e|a64[lb]e)|argb")


@dataclass(frozen=True)
class Encoding:
    codec: str
    family: str
    """The format that `codec` writes, such as `h264`."""
    pixel_format: str
    options: dict[str, str]
    square_pixels: bool
    """Whether the picture must be resampled, because nothing would carry its pixel aspect."""
    warnings: list[str]

    @classmethod
    def choose(cls, traits: Traits, muxer: str, wishes: Wishes) -> Self:
        try:
            codec = av.Codec(wishes.codec or _default_codec(traits, muxer, wishes), "w")
        except ValueError as error:
            raise SettingsError(f"there is no encoder called {wishes.codec!r}") from error
        if codec.type != "video":
            raise SettingsError(f"{wishes.codec!r} is not a video encoder")
        pixel_format = _pixel_format(codec, traits, muxer)
        family = codec.canonical_name
        options, warnings = encoder_options(codec, pixel_format, traits, wishes)
        if muxer == "avi":  # It stores no presentation times, so frames cannot be reordered.
            options["bf"] = "0"
        if (bits := pixels.bits(pixel_format)) < pixels.bits(traits.format):
            warnings.append(f"{codec.name} holds {bits} bits, not {pixels.bits(traits.format)}")
        # PyAV cannot set the aspect in these containers, so it must be in the codec's own headers.
        square = muxer in ("matroska", "webm", "avi", "mxf") and family not in STATE_ASPECT
        return cls(codec.name, family, pixel_format.name, options, square, warnings)

    @property
    def states_range(self) -> bool:
        """Whether a player would know if the samples were of full range."""
        return self.family in STATE_RANGE

    @property
    def is_for_editing(self) -> bool:
        return self.family in EDITING_CODECS


def _default_codec(traits: Traits, muxer: str, wishes: Wishes) -> str:
    bits = pixels.bits(traits.format)
    if pixels.has_alpha(traits.format) and muxer in ALPHA_CODECS:
        return ALPHA_CODECS[muxer]
    if muxer in EDITING_MUXERS and wishes.crf is None and not wishes.preset:
        codec = EDITING_CODECS.get(traits.codec, "dnxhd" if muxer == "mxf" else None)
        is_small = traits.width < LEAST_DNXHR_SIZE[0] or traits.height < LEAST_DNXHR_SIZE[1]
        if codec and not (codec == "dnxhd" and is_small):
            return codec
    if muxer == "webm":
        return "libvpx-vp9"
    if bits > 12 and muxer == "matroska":
        return "ffv1"
    # Phones and browsers play deep colour only as HEVC, which in turn has no interlacing.
    suits_hevc = not traits.interlaced and min(traits.width, traits.height) >= LEAST_X265_PX
    if bits > 8 and suits_hevc and muxer not in ("avi", "flv", "3gp", "mxf"):
        return "libx265"
    return "libx264rgb" if _stays_rgb(traits, muxer) and bits <= 8 else "libx264"


def _keeps_chroma(traits: Traits, muxer: str) -> bool:
    """Browsers and QuickTime want 4:2:0, so use it where the source might have played in them."""
    is_deep = pixels.bits(traits.format) > 8
    return traits.codec in DELIVERY_CODECS or is_deep or muxer in FULL_CHROMA_MUXERS


def _stays_rgb(traits: Traits, muxer: str) -> bool:
    is_opaque_rgb = traits.format.is_rgb and not pixels.has_alpha(traits.format)
    return is_opaque_rgb and _keeps_chroma(traits, muxer)


def _pixel_format(codec: av.Codec, traits: Traits, muxer: str) -> VideoFormat:
    """The format that loses least: depth first, then transparency, then chroma."""
    source = traits.format
    offers = list(codec.video_formats or [traits.format])
    if _stays_rgb(traits, muxer) and any(offer.name == source.name for offer in offers):
        return source
    keeps_alpha = pixels.has_alpha(source) and muxer in (*ALPHA_CODECS, "avi")
    chroma = _chroma_share(source) if _keeps_chroma(traits, muxer) or keeps_alpha else 1 / 4
    wants_yuvj = codec.canonical_name == "mjpeg"

    def loss(offer: VideoFormat) -> tuple[float, ...]:
        bits, share = pixels.bits(offer), _chroma_share(offer)
        return (
            max(min(pixels.bits(source), 10) - bits, 0),
            pixels.has_alpha(offer) != keeps_alpha,
            max(pixels.bits(source) - bits, 0),
            share < max(chroma, 1 / 4),
            bits,
            share,
            offer.name.startswith("yuvj") != wants_yuvj,
            offer.name != source.name,
        )

    yuv = [offer for offer in offers if YUV_FORMATS.fullmatch(offer.name)]
    rgb = [offer for offer in offers if RGB_FORMATS.fullmatch(offer.name)]
    return VideoFormat(min(yuv or rgb or offers[:1], key=loss).name)


def _chroma_share(pixel_format: VideoFormat) -> float:
    across, down = pixels.chroma_steps(pixel_format)
    return 1 / (across * down)
