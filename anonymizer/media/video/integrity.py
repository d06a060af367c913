"""Tells whether a file was all there. Matroska, AVI and MPEG-TS that were cut end without error."""

from typing import Any

import av
from av import Packet
from av.container import InputContainer
from av.video.stream import VideoStream

from anonymizer.media.clock import exact

STATES_ITS_LENGTH = {"mov", "matroska", "avi", "flv", "mxf"}
LENGTH_TOLERANCE_S = 0.15
TS_PACKET_BYTES = (188, 192, 204)


class Integrity:
    """Each method returns what is wrong, or None."""

    def __init__(self, container: InputContainer, picture: VideoStream, *, is_file: bool) -> None:
        self._container, self._picture, self._is_file = container, picture, is_file
        self._kind = container.format.name.partition(",")[0]
        self._end_s = self._latest_picture_s = self._longest_gap_s = 0.0

    def check_packet(self, packet: Packet[Any]) -> str | None:
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            at_s = float(stamp * packet.time_base)
            self._end_s = max(self._end_s, at_s + float((packet.duration or 0) * packet.time_base))
            if packet.stream_index == self._picture.index:
                gap_s = at_s - (self._latest_picture_s or at_s)
                self._longest_gap_s = max(self._longest_gap_s, gap_s)
                self._latest_picture_s = max(self._latest_picture_s, at_s)
        # MPEG-TS also flags the seam between two whole recordings; its decoder finds real damage.
        return "a packet is incomplete" if packet.is_corrupt and self._kind != "mpegts" else None

    def check_end(self) -> str | None:
        container = self._container
        if self._kind in STATES_ITS_LENGTH:
            stated_s = (container.duration or 0) / av.time_base
            if self._kind == "avi":  # FFmpeg fits the duration to the file, but not this count.
                stated_s = float(self._picture.frames * exact(self._picture.time_base or 0))
            start_s = min((container.start_time or 0) / av.time_base, 0)
            # A last frame may be shown for longer than its packet says.
            if self._end_s - start_s < stated_s - max(LENGTH_TOLERANCE_S, self._longest_gap_s):
                return f"it ends at {self._end_s:.2f} s of a stated {stated_s:.2f} s"
        if (
            self._kind == "mpegts"
            and self._is_file
            and all((container.size or 0) % n for n in TS_PACKET_BYTES)
        ):
            return "it ends in the middle of a packet"
        return None
