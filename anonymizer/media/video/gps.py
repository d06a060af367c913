"""Carries a GPS log over, rebuilt from its position, heading and time alone."""

import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from av import Packet
from av.container import OutputContainer
from av.stream import Stream

from anonymizer.media.clock import Clock, exact
from anonymizer.media.video.demuxer import Demuxer

_NUMBER = r"[+-]?\d{1,6}(?:\.\d{1,16})?"
POSITION = (
    r"\$?G[PNLAB](?:RMC|GGA|GLL),[\d.,NSEWAVMDRF-]{10,90}(?:\*[0-9A-F]{2})?"  # NMEA
    rf"|GPS ?\({_NUMBER}(?:, ?{_NUMBER}M?){{1,2}}\)"  # Older drones
    rf"|\[?\b(?i:lat|latitude|lon|lng|longt?itude) ?[:=] ?{_NUMBER}\]?"
    rf"|[+-]\d\d\.\d{{1,16}}[+-]\d\d\d\.\d{{1,16}}(?:{_NUMBER})?/?"  # ISO 6709
)
HEADING_AND_TIME = (
    r"\$?G[PNLAB](?:VTG|HDT|ZDA),[\d.,TMNKAD-]{3,60}(?:\*[0-9A-F]{2})?"
    rf"|\[?\b(?i:alt|altitude|rel_alt|abs_alt|heading|gb_yaw|speed) ?[:=] ?{_NUMBER}\]?"
    r"|\d{4}[-./]\d\d?[-./]\d\d?[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,6}){0,2}Z?"
)
GPMF_FIXES = {b"GPS5", b"GPS9"}
GPMF_NUMBERS = {b"STMP", b"TSMP", b"GPSF", b"GPSU", b"GPSP", b"GPSA", b"UNIT", b"SCAL", b"TYPE"}
CAMM_FIXES = {b"\0\0\5\0": "<4x3d", b"\0\0\6\0": "<16x2df"}  # Latitude, longitude and altitude.
TEXT_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "subrip", "webm": "webvtt"}
PLAIN_STYLE = b"[Script Info]\nScriptType: v4.00+\n"
LEAST_DURATION_S = Fraction(1, 100)


class GpsLog(NamedTuple):
    stream: Stream
    is_gpmf: bool


def gps_logs(demuxer: Demuxer) -> list[GpsLog]:
    """The subtitle and data tracks that begin as a GPS log does."""
    logs, streams = [], demuxer.container.streams
    for stream in (*streams.subtitles, *streams.data):
        if fix := next(filter(_is_gps, map(bytes, demuxer.peek(stream))), None):
            logs.append(GpsLog(stream, _is_gpmf(fix)))
    return logs


def gps_track(log: GpsLog, output: OutputContainer) -> GpsTrack | None:
    """Adds the log to the output, if that can hold it."""
    muxer = output.format.name
    if log.is_gpmf:
        if muxer not in ("mp4", "mov"):
            return None
        stream = output.add_stream_from_template(log.stream)
        stream.metadata.clear()
    elif muxer in TEXT_CODECS:
        stream = output.add_stream(TEXT_CODECS[muxer])
        stream.codec_context.subtitle_header = PLAIN_STYLE  # type: ignore[union-attr]
    else:
        return None
    return GpsTrack(stream, exact(log.stream.time_base or 1))


class GpsTrack:
    def __init__(self, stream: Stream, time_base: Fraction) -> None:
        self._stream, self._clock = stream, Clock(time_base)
        self._least_duration = max(round(LEAST_DURATION_S / time_base), 1)
        self.description: str | None = None

    def carry(self, packet: Packet[Any]) -> Iterator[Packet[Any]]:
        if packet.is_discard or (packet.pts or 0) < 0:  # An edit list hides it.
            return
        if self._stream.type == "data":
            data = gpmf_fixes(bytes(packet))
        elif (data := text_fixes(bytes(packet))) and self._stream.name == "mov_text":
            data = len(data).to_bytes(2) + data
        if data:
            fresh = Packet(data)
            fresh.duration = packet.duration or self._least_duration
            fresh.pts = fresh.dts = self._clock.stamp(packet.pts, fresh.duration)
            fresh.time_base, fresh.is_keyframe, fresh.stream = packet.time_base, True, self._stream
            self.description = "GPS track (position, heading and time)"
            yield fresh

    def finish(self, picture_end_s: float) -> tuple[()]:
        return ()


def text_fixes(data: bytes) -> bytes:
    """Only the words of a subtitle that are known to be harmless; or a CAMM fix, as such words."""
    if (layout := CAMM_FIXES.get(data[:4])) and len(data) >= struct.calcsize(layout):
        fix = struct.unpack_from(layout, data)
        return b"[latitude: %.7f] [longitude: %.7f] [altitude: %.2f]" % fix
    words = re.findall(f"{POSITION}|{HEADING_AND_TIME}", _text(data), re.ASCII)
    return " ".join(words).encode()[:0xFFFF]


def gpmf_fixes(data: bytes) -> bytes:
    """Of GoPro's telemetry, the GPS streams without their names. The rest includes faces seen."""
    streams = b""
    for device in (body for head, body in _gpmf_entries(data) if head[:4] == b"DEVC"):
        for stream in (body for head, body in _gpmf_entries(device) if head[:4] == b"STRM"):
            entries = [e for e in _gpmf_entries(stream) if e[0][:4] in GPMF_FIXES | GPMF_NUMBERS]
            if any(head[:4] in GPMF_FIXES for head, _ in entries):
                streams += _gpmf_nest(b"STRM", b"".join(head + body for head, body in entries))
    first_device = b"DVIDL\4\0\1" + (1).to_bytes(4)
    return _gpmf_nest(b"DEVC", first_device + streams) if streams else b""


def _is_gps(data: bytes) -> bool:
    if _is_gpmf(data):
        return bool(gpmf_fixes(data))
    return data[:4] in CAMM_FIXES or bool(re.search(POSITION, _text(data), re.ASCII))


def _is_gpmf(data: bytes) -> bool:
    return data.startswith(b"DEVC")


def _text(data: bytes) -> str:
    """In MP4, a subtitle's length comes before it."""
    has_length = 0 < int.from_bytes(data[:2]) <= len(data) - 2
    return (data[2:] if has_length else data).decode("latin-1")


def _gpmf_entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each has a key, a type, a size and a count, and then a body padded to four bytes."""
    start = 0
    while start + 8 <= len(data):
        size, count = struct.unpack_from(">BH", data, start + 5)
        end = start + 8 + (size * count + 3) // 4 * 4
        if end <= len(data):
            yield data[start : start + 8], data[start + 8 : end]
        start = end


def _gpmf_nest(key: bytes, body: bytes) -> bytes:
    return key + struct.pack(">BBH", 0, 4, len(body) // 4) + body
