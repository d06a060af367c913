"""Each encoder's options: its quality, speed and profile."""

from dataclasses import dataclass
from typing import NamedTuple

import av
from av import VideoFormat

from anonymizer.errors import SettingsError
from anonymizer.media.video import pixels
from anonymizer.media.video.marks import Marks
from anonymizer.media.video.traits import Traits


@dataclass(frozen=True)
class Wishes:
    codec: str | None = None
    crf: float | None = None
    preset: str | None = None
    live: bool = False


class Quality(NamedTuple):
    """An encoder's option for constant quality, and the values that it honours."""

    option: str
    least: int
    most: int
    default: int | None = None


QUALITIES = {  # By the encoder's name, or its last part.
    "libx264": Quality("crf", 0, 51, 21),
    "libx264rgb": Quality("crf", 0, 51, 18),
    "libx265": Quality("crf", 0, 51, 20),
    "libvpx-vp9": Quality("crf", 0, 63, 22),
    "libvpx": Quality("crf", 0, 63, 8),
    "libsvtav1": Quality("crf", 1, 63, 24),
    "nvenc": Quality("cq", 1, 51),
    "h264_qsv": Quality("global_quality", 1, 51),
    "hevc_qsv": Quality("global_quality", 1, 51),
}
X26X_PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo"
PRORES_PROFILES = {"Proxy": "0", "LT": "1", "Standard": "2", "HQ": "3", "4444": "4", "XQ": "5"}
DNXHR_PROFILES = {"yuv422p": "hq", "yuv422p10le": "hqx", "yuv444p10le": "444", "gbrp10le": "444"}
INTERLACED_DNXHD = {(1920, 1080, "yuv422p"), (1920, 1080, "yuv422p10le")}
FIELD_FLAGS = {"libx264": "+ildct+ilme", "mpeg2video": "+ildct+ilme", "prores_ks": "+ildct"}


def encoder_options(
    codec: av.Codec, pixel_format: VideoFormat, traits: Traits, wishes: Wishes
) -> tuple[dict[str, str], list[str]]:
    """The options, and any warnings about them."""
    name, warnings = codec.name.removesuffix("rgb"), []
    flags = "+frame_duration"
    if traits.interlaced:
        flags += FIELD_FLAGS.get(name, "")
    options = {"flags": flags} | _quality(codec.name, traits, wishes.crf)
    if wishes.preset:
        known = av.CodecContext.create(codec).supported_options.private
        if any(option.name == "preset" for option in known):
            options["preset"] = wishes.preset
        else:
            warnings.append(f"{codec.name} has no presets, so --preset did nothing")
    if name in ("libx264", "libx265"):
        if options.setdefault("preset", "veryfast") not in X26X_PRESETS.split():
            raise SettingsError(f"{name}'s presets are {X26X_PRESETS.replace(' ', ', ')}")
        if wishes.live:
            options["tune"] = "zerolatency"
        options[f"{name.removeprefix('lib')}-params"] = _x26x_parameters(name, traits.marks)
    if name == "libx264" and float(options["crf"]) < 1 and pixels.bits(pixel_format) == 8:
        warnings.append("--crf below 1 is lossless H.264, which few players read; 1 plays anywhere")
    if name == "libvpx-vp9":
        options |= {"deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
        if wishes.live:
            options["lag-in-frames"] = "0"
    if name == "libvpx":
        # VP8 obeys a CRF only below a bit rate, and holds alpha only without hidden frames.
        options |= {"b": _bit_rate(traits, 8), "qmin": "0", "auto-alt-ref": "0"}
    if codec.canonical_name == "prores":
        options["profile"] = _prores_profile(pixel_format, traits)
    if name == "dnxhd":
        options |= _dnx_options(pixel_format, traits)
    return options, warnings


def _quality(codec: str, traits: Traits, crf: float | None) -> dict[str, str]:
    quality = QUALITIES.get(codec) or QUALITIES.get(codec.rpartition("_")[2])
    if quality is None and crf is not None:
        raise SettingsError(f"{codec} has no CRF; leave out --crf, or name another --codec")
    if quality is None or (value := quality.default if crf is None else crf) is None:
        return {"b": _bit_rate(traits, 0.3)}  # FFmpeg's own is 200 kbit/s, whatever the picture.
    if not quality.least <= value <= quality.most:
        raise SettingsError(f"{codec} takes a --crf from {quality.least} to {quality.most}")
    return {quality.option: f"{value:g}", "b": "0"}


def _bit_rate(traits: Traits, bits_per_pixel: float) -> str:
    return str(min(round(bits_per_pixel * traits.width * traits.height * traits.rate), 2**31 - 1))


def _prores_profile(pixel_format: VideoFormat, traits: Traits) -> str:
    fitting = ("4444", "XQ") if "444" in pixel_format.name else ("HQ", "Standard", "LT", "Proxy")
    is_kept = traits.codec == "prores" and traits.profile in fitting
    return PRORES_PROFILES[str(traits.profile) if is_kept else fitting[0]]


def _dnx_options(pixel_format: VideoFormat, traits: Traits) -> dict[str, str]:
    if traits.interlaced and (traits.width, traits.height, pixel_format.name) in INTERLACED_DNXHD:
        # DNxHR has no interlacing. In DNxHD, the bit rate only names the best profile.
        return {"profile": "dnxhd", "b": "185M", "flags": "+frame_duration+ildct"}
    lighter = {"DNXHR LB": "lb", "DNXHR SQ": "sq"}.get(str(traits.profile))
    return {"profile": f"dnxhr_{lighter or DNXHR_PROFILES[pixel_format.name]}"}


def _x26x_parameters(codec: str, marks: Marks) -> str:
    """Stated inside the stream, HDR10's levels survive in any container."""
    display, light = "mastering-display", "cll"
    parameters = []
    if codec == "libx265":
        display, light = "master-display", "max-cll"
        parameters.append("log-level=none:info=0")  # Its note would differ from piece to piece.
    if marks.mastering:
        units = [50_000] * 8 + [10_000] * 2
        values = [round(value * unit) for value, unit in zip(marks.mastering, units, strict=True)]
        notation = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
        parameters.append(f"{display}={notation}")
    if marks.light_level:
        parameters.append("{}={},{}".format(light, *marks.light_level))
    return ":".join(parameters)
