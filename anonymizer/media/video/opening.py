"""Opens what the user named, and nothing that it may in turn refer to."""

import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from anonymizer.errors import InputError
from anonymizer.media.formats import (
    DEMUXERS,
    MOST_VIDEO_PIXELS,
    STANDARD_STREAM,
    is_address,
    label,
)

SCHEMES = ("http", "https", "rtmp", "rtmps", "rtp", "rtsp", "rtsps", "tcp", "tls", "udp")
NETWORK_PROTOCOLS = "crypto,http,httpproxy,https,rtmp,rtmps,rtp,tcp,tls,udp"
STALL_S = 10.0
LIVE_PROBE_US = "500000"
CAMERAS: dict[str, tuple[str, str, dict[str, str]]] = {
    "linux": ("v4l2", "/dev/video{}", {}),
    # FFmpeg would ask for 29.97 frames a second, which a Mac's camera refuses.
    "darwin": ("avfoundation", "{}:none", {"framerate": "30"}),
    "win32": ("dshow", "video={}", {}),
}


def open_input(source: str | Path) -> InputContainer:
    # Joined MPEG-TS recordings may number their tracks differently.
    options = {"max_pixels": str(MOST_VIDEO_PIXELS), "merge_pmt_versions": "1"}
    extra: dict[str, Any] = {}
    try:
        if source == STANDARD_STREAM:
            address = "fd:"
            options |= {"format_whitelist": DEMUXERS, "protocol_whitelist": "fd"}
        elif not is_address(source):
            address = f"file:{Path(source).absolute()}"
            options |= {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
        elif "://" in (address := str(source)):
            options |= _network_options(address)
            extra["timeout"] = STALL_S
        else:
            extra["format"], pattern, wishes = CAMERAS.get(sys.platform, CAMERAS["linux"])
            address = pattern.format(address.removeprefix("camera:").removeprefix("/dev/video"))
            options |= wishes
        return av.open(address, "r", options=options, **extra)
    except av.ExitError as error:
        raise InputError(f"{label(source)}: it sent nothing for {STALL_S:g} s") from error
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        if not isinstance(error, OSError) and not is_address(source):
            cause = f"not a video or photo that can be read, or damaged, or too large ({cause})"
        raise InputError(f"{label(source)}: {cause}") from error


def _network_options(address: str) -> dict[str, str]:
    from urllib.request import getproxies, proxy_bypass  # Slow to import, and seldom needed.

    url = urlsplit(address)
    if url.scheme not in SCHEMES:
        raise ValueError(f"{url.scheme} cannot be read, only {', '.join(SCHEMES)}")
    options = {
        "protocol_whitelist": NETWORK_PROTOCOLS,
        "analyzeduration": LIVE_PROBE_US,
        "rtsp_flags": "prefer_tcp",  # Firewalls drop UDP in silence.
    }
    # Of the usual settings, FFmpeg itself reads only `http_proxy`.
    if (proxy := getproxies().get(url.scheme)) and not proxy_bypass(url.hostname or ""):
        options["http_proxy"] = proxy
    return options
