"""Chooses which of a file's tags go into its output."""

import re
from collections.abc import Mapping

from av.container import InputContainer

STRUCTURAL = {"major_brand", "minor_version", "compatible_brands", "encoder", "duration"}
TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;.]\d{2,3}")
PICTURE_KEY = re.compile(r"(?i)cover.?art|artwork|picture|thumb|preview|poster|image|^(apic|covr)$")
ENCODED_RUN = re.compile(r"[\w+/=%-]{128}|data:[\w/+.-]+[;,]|[\0-\x08\x0e-\x1f]", re.ASCII)
SHORT_BYTES = 256  # Too few for a picture of a face, however it is encoded.

_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_POSITION = r"(?:[+-]\d+(?:\.\d+)?){2,3}/?"  # ISO 6709. A place's name may follow it.
_MOMENT = r"\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?"
GPS_TAGS = {  # Patterns of keys, and of the part of the value that is kept.
    r"location(-[a-z]{3})?|.*\.location\.iso6709": _POSITION,
    r"creation_time|date(-[a-z]{3})?|.*\.(creationdate|location\.date)": _MOMENT,
    r".*\.(direction\.(facing|motion)|location\.accuracy\.horizontal)": rf"{_NUMBER}[MT]?",
}


def tags_of(container: InputContainer) -> dict[str, str]:
    """The file's own tags, with the timecode of whichever track has one."""
    tags = {
        key: value
        for key, value in container.metadata.items()
        if key.lower() not in (*STRUCTURAL, "timecode")
    }
    for metadata in (container.metadata, *(stream.metadata for stream in container.streams)):
        for key, value in metadata.items():
            if key.lower() == "timecode" and TIMECODE.fullmatch(value):
                tags.setdefault("timecode", value)
    return tags


def plain_text(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that cannot hold a picture."""
    return {key: value for key, value in tags.items() if _is_plain_text(key, value)}


def position_and_time(tags: Mapping[str, str]) -> dict[str, str]:
    kept = {}
    for key, value in tags.items():
        for key_pattern, value_pattern in GPS_TAGS.items():
            if re.fullmatch(key_pattern, key.lower()) and (found := re.match(value_pattern, value)):
                # Matroska gives its keys in capitals, in which MP4's readers would not find them.
                kept[key.lower().replace("iso6709", "ISO6709")] = found[0]
    return kept


def timecode(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if key == "timecode"}


def _is_plain_text(key: str, value: str) -> bool:
    if ENCODED_RUN.search(key) or ENCODED_RUN.search(re.sub(r"\s*[\r\n]\s*", "", value)):
        return False
    if len(value.encode(errors="replace")) <= SHORT_BYTES:
        return True
    return not PICTURE_KEY.search(key) and _is_prose(value)


def _is_prose(value: str) -> bool:
    """Base64 changes case in mid-word, and hex or a list of bytes is mostly digits."""
    odd = re.findall(r"[0-9\ufffd]|(?<=[a-z])[A-Z]", value)
    return len(odd) < 0.2 * len(re.sub(r"\s", "", value))
