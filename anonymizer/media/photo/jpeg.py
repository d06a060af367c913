"""Tells a JPEG that lacks only its end marker, as some cameras write them, from one cut short."""

import io
import re

from PIL import Image

END = b"\xff\xd9"
SCAN = re.compile(rb"\xff\xda\0[\x08\x0a\x0c\x0e]")  # Coded data never holds a marker.
LAST_COEFFICIENT = 63


def lacks_only_its_end(data: bytes) -> bool:
    """If no coded data is missing, it makes no difference what follows."""
    decoded = []
    for filler in (b"\x55" * 64, b"\xaa" * 64):
        restarts = b"".join(bytes([0xFF, 0xD0 + number]) + filler for number in range(8))
        with Image.open(io.BytesIO(data + filler + restarts + END), formats=["JPEG"]) as image:
            decoded.append(image.tobytes())
            components = len(image.mode)
            is_progressive = "progressive" in image.info
    return decoded[0] == decoded[1] and (not is_progressive or _has_every_scan(data, components))


def _has_every_scan(data: bytes, components: int) -> bool:
    """A progressive picture is whole once every coefficient has had its last bit."""
    finished: set[tuple[int, int]] = set()
    for scan in SCAN.finditer(data, max(data.rfind(b"\xff\xc2"), 0)):
        *selectors, first, last, bits = data[scan.end() + 1 : scan.end() + scan[0][-1] - 2]
        if not bits & 0x0F:
            finished |= {(one, n) for one in selectors[::2] for n in range(first, last + 1)}
    return len(finished) >= components * (LAST_COEFFICIENT + 1)
