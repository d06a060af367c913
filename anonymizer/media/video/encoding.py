"""Chooses the codec, pixel format and encoder options for an output."""

import re
from dataclasses import dataclass
from typing import Self

import av
from av import VideoFormat

from anonymizer.errors import SettingsError
from anonymizer.media.video.traits import Traits
from anonymizer.settings import Settings

DEFAULT_CRF = {
    "libx264": 21,
    "libx264rgb": 18,
    "libx265": 20,
    "libvpx-vp9": 22,
    "libvpx": 8,
    "libsvtav1": 24,
}
X26X_PRESETS = [
    "ultrafast",
    "superfast",
    "veryfast",
    "faster",
    "fast",
    "medium",
    "slow",
    "slower",
    "veryslow",
    "placebo",
]
ALPHA_CODECS = {"mov": "prores_ks", "matroska": "ffv1", "webm": "libvpx-vp9"}
DELIVERY_CODECS = {"h264", "hevc", "vp9", "av1"}
STATE_ASPECT = {"h264", "hevc", "mpeg2video", "mpeg4", "ffv1"}
FULL_CHROMA_MUXERS = {"matroska", "avi"}  # Not meant for browsers or QuickTime in any case.


@dataclass(frozen=True)
class Encoding:
    codec: str
    pixel_format: str
    options: dict[str, str]
    square_pixels: bool
    """Whether the picture must be resampled, because nothing would carry its pixel aspect."""

    @classmethod
    def choose(cls, traits: Traits, muxer: str, settings: Settings, *, live: bool) -> Self:
        try:
            codec = av.Codec(settings.codec or _default_codec(traits, muxer), "w")
        except ValueError as error:
            raise SettingsError(f"there is no encoder called {settings.codec!r}") from error
        if codec.type != "video":
            raise SettingsError(f"{settings.codec!r} is not a video encoder")
        options = _options(codec.name, traits, settings, live=live)
        if muxer == "avi":  # It stores no presentation times, so frames cannot be reordered.
            options["bf"] = "0"
        # PyAV cannot set the aspect in these containers, so it must be in the codec's own headers.
        square = muxer in ("matroska", "webm", "avi") and codec.canonical_name not in STATE_ASPECT
        return cls(codec.name, _pixel_format(codec, traits, muxer), options, square)


def _default_codec(traits: Traits, muxer: str) -> str:
    if traits.has_alpha and not traits.format.has_palette and muxer in ALPHA_CODECS:
        return ALPHA_CODECS[muxer]
    if muxer == "webm":
        return "libvpx-vp9"
    if traits.bits > 12 and muxer == "matroska":
        return "ffv1"
    # Phones and browsers play deep colour only as HEVC, which in turn has no interlacing.
    if traits.bits > 8 and not traits.interlaced and muxer not in ("avi", "flv", "3gp"):
        return "libx265"
    return "libx264rgb" if _stays_rgb(traits, muxer) and traits.bits <= 8 else "libx264"


def _keeps_chroma(traits: Traits, muxer: str) -> bool:
    """Browsers and QuickTime want 4:2:0, so use it where the source might have played in them."""
    return traits.codec in DELIVERY_CODECS or traits.bits > 8 or muxer in FULL_CHROMA_MUXERS


def _stays_rgb(traits: Traits, muxer: str) -> bool:
    return traits.format.is_rgb and not traits.has_alpha and _keeps_chroma(traits, muxer)


def _pixel_format(codec: av.Codec, traits: Traits, muxer: str) -> str:
    """The planar format that loses least: depth first, then transparency, then chroma."""
    offers = codec.video_formats or ()
    if codec.name == "libx264rgb":
        return "gbrp"  # It takes only packed RGB, to which PyAV converts on the way in.
    rgb = "gbrp" if traits.bits <= 8 else f"gbrp{traits.bits}le"
    if _stays_rgb(traits, muxer) and any(offer.name == rgb for offer in offers):
        return rgb
    is_grey = len(traits.format.components) < 3 and not traits.is_rgb
    chroma = _chroma_share(traits.format) if _keeps_chroma(traits, muxer) and not is_grey else 1 / 4

    def loss(offer: VideoFormat) -> tuple[float, ...]:
        bits, share = offer.components[0].bits, _chroma_share(offer)
        return (
            max(traits.bits - bits, 0),
            (len(offer.components) == 4) != traits.has_alpha,
            bits,
            share < max(chroma, 1 / 4),
            share,
            offer.name.startswith("yuvj"),
        )

    planar = [f for f in offers if re.fullmatch(r"yuv[aj]?4(20|22|44)p(\d+le)?", f.name)]
    # Some hardware encoders take only interleaved chroma; PyAV converts on the way in.
    return min(planar or [VideoFormat("yuv420p")], key=loss).name


def _chroma_share(pixel_format: VideoFormat) -> float:
    return pixel_format.chroma_width(64) * pixel_format.chroma_height(64) / 64**2


def _options(codec: str, traits: Traits, settings: Settings, *, live: bool) -> dict[str, str]:
    options = {"flags": "+frame_duration"}
    if (crf := DEFAULT_CRF.get(codec) if settings.crf is None else settings.crf) is not None:
        options["cq" if codec.endswith("nvenc") else "crf"] = f"{crf:g}"
    if codec not in DEFAULT_CRF and settings.crf is None:
        # FFmpeg's own default is 200 kbit/s, whatever the picture.
        options["b"] = str(round(0.3 * traits.width * traits.height * traits.rate))
    if settings.preset:
        options["preset"] = settings.preset
    codec = codec.removesuffix("rgb")
    if codec in ("libx264", "libx265"):
        if options.setdefault("preset", "veryfast") not in X26X_PRESETS:
            raise SettingsError(f"{codec}'s presets are {', '.join(X26X_PRESETS)}")
        if live:
            options["tune"] = "zerolatency"
        options[f"{codec.removeprefix('lib')}-params"] = _x26x_parameters(codec, traits)
    if codec == "libx264" and traits.interlaced:
        options["flags"] += "+ildct+ilme"
    if codec == "libvpx-vp9":
        options |= {"b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
        options |= {"lag-in-frames": "0"} if live else {}
    return options


def _x26x_parameters(codec: str, traits: Traits) -> str:
    if codec == "libx264":
        parameters = {"mastering-display": traits.mastering_display, "cll": traits.light_level}
    else:
        parameters = {"master-display": traits.mastering_display, "max-cll": traits.light_level}
        parameters["log-level"] = "none"
    return ":".join(f"{key}={value}" for key, value in parameters.items() if value)
