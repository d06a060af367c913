"""Opens what the user named, and nothing that it may in turn refer to."""

import sys
from pathlib import Path
from typing import Any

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

NETWORK_PROTOCOLS = "crypto,http,https,rtmp,rtmps,rtp,srt,tcp,tls,udp"
NETWORK_TIMEOUT_S = 10.0
LIVE_PROBE_US = "500000"
CAMERAS = {
    "linux": ("v4l2", "/dev/video{}"),
    "darwin": ("avfoundation", "{}:none"),
    "win32": ("dshow", "video={}"),
}


def open_input(source: str | Path) -> InputContainer:
    options = {"max_pixels": str(MOST_VIDEO_PIXELS)}
    extra: dict[str, Any] = {}
    if av.__version__.startswith("18."):  # Later releases tolerate bad tags unasked.
        extra["metadata_errors"] = "replace"
    if source == STANDARD_STREAM:
        address = "fd:"
        options |= {"format_whitelist": DEMUXERS, "protocol_whitelist": "fd"}
    elif not is_address(source):
        address = f"file:{Path(source).absolute()}"
        options |= {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
    elif "://" in (address := str(source)):
        options |= {"protocol_whitelist": NETWORK_PROTOCOLS, "analyzeduration": LIVE_PROBE_US}
        extra["timeout"] = NETWORK_TIMEOUT_S
    else:
        extra["format"], pattern = CAMERAS.get(sys.platform, CAMERAS["linux"])
        address = pattern.format(address.removeprefix("camera:").removeprefix("/dev/video"))
    try:
        return av.open(address, "r", options=options, **extra)
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        if not isinstance(error, OSError) and not is_address(source):
            cause = f"not a video or photo that can be read, or damaged, or too large ({cause})"
        raise InputError(f"{label(source)}: {cause}") from error
