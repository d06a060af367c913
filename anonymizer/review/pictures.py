"""Pictures made small for the page."""

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels, around, centres, sizes
from anonymizer.core.picture import halve

JPEG_QUALITY = 88


def reduced(rgb: Pixels, longest_px: int) -> Pixels:
    """A copy, no larger than the picture."""
    scale = min(longest_px / max(rgb.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
    while max(rgb.shape[:2]) >= 2 * longest_px:  # Far quicker than averaging by any other factor.
        rgb = halve(rgb)
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR))


def square_around(rgb: Pixels, box: Floats, reach: float, side_px: int) -> Pixels:
    """`reach` times the box's longer side, and black beyond the picture."""
    square = around(centres(box), np.repeat(reach * sizes(box), 2))
    left, top, right, bottom = np.rint(square).astype(int).tolist()
    inside = rgb[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    scale = side_px / max(right - left, 1)
    x, y = (min(round(max(-edge, 0) * scale), side_px) for edge in (left, top))
    width = min(round(inside.shape[1] * scale), side_px - x)
    height = min(round(inside.shape[0] * scale), side_px - y)
    picture = np.zeros((side_px, side_px, 3), np.uint8)
    if width and height:
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        resized = cv2.resize(inside, (width, height), interpolation=how)
        picture[y : y + height, x : x + width] = resized
    return picture


def to_jpeg(rgb: Pixels) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


def from_jpeg(data: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB))
