"""Encoded pictures in a file of their own, which are later copied into an output as they are.

A container would round or shift their timestamps, so a piece is only a row of records. The first
holds the encoder's headers, and each of the others a packet.
"""

import os
import struct
from collections.abc import Generator
from pathlib import Path
from typing import IO, Any

from av import Packet

RECORD = struct.Struct("<Iqqq?")  # Its size, and a packet's pts, dts, duration and key flag.
# Their packets are whole without side data, and their headers follow from their options alone.
PIECEABLE_CODECS = {
    *("libx264", "libx264rgb", "libx265", "libvpx-vp9"),
    *("prores_ks", "prores_aw", "dnxhd", "ffv1"),
}


def write_headers(piece: IO[bytes], headers: bytes) -> None:
    piece.write(RECORD.pack(len(headers), 0, 0, 0, False) + headers)


def write_packet(piece: IO[bytes], packet: Packet[Any]) -> None:
    fields = packet.pts, packet.dts, packet.duration or 0, packet.is_keyframe
    piece.write(RECORD.pack(packet.size, *fields) + bytes(packet))


def finish(piece: IO[bytes]) -> None:
    """It must outlast a power cut, once it is noted as finished."""
    piece.flush()
    os.fsync(piece.fileno())


def read_piece(path: Path) -> Generator[Packet[Any]]:
    """The headers, as a packet, and then the pictures."""
    with path.open("rb") as piece:
        while record := piece.read(RECORD.size):
            size, *fields = RECORD.unpack(record)
            # A packet that owns its bytes has the padding that FFmpeg's parsers read into.
            piece.readinto(packet := Packet(size))
            packet.pts, packet.dts, packet.duration, packet.is_keyframe = fields
            yield packet
