"""Facts about pixel formats, and the filters that convert between them."""

import re
from fractions import Fraction

import av
from av import VideoFormat
from av.filter import Graph

LIMITED_RANGE, FULL_RANGE = 1, 2  # FFmpeg's numbers, as are the matrices'.
RGB_MATRIX, BT709_MATRIX, UNSTATED_MATRIX = 0, 1, 2
PLANAR = re.compile(r"(yuv[aj]?4\d\dp|gbra?p)(\d+le)?")
MOST_STRETCH = 4  # Pixels of a stranger shape come from a broken header.

type Step = tuple[str, str]
"""A filter's name and its arguments."""


def bits(pixel_format: VideoFormat) -> int:
    return max(component.bits for component in pixel_format.components)


def has_alpha(pixel_format: VideoFormat) -> bool:
    return not pixel_format.has_palette and len(pixel_format.components) in (2, 4)


def is_rgb(pixel_format: VideoFormat) -> bool:
    return pixel_format.is_rgb or pixel_format.has_palette


def chroma_steps(pixel_format: VideoFormat) -> tuple[int, int]:
    """How many pixels share a chroma sample, across and down."""
    return 64 // pixel_format.chroma_width(64), 64 // pixel_format.chroma_height(64)


def nearest_planar(pixel_format: VideoFormat, *, full_chroma: bool = False) -> str:
    """A format with a plane for each of three colours, and any alpha, that loses nothing."""
    if PLANAR.fullmatch(pixel_format.name) and not full_chroma:
        return pixel_format.name
    depth = next((depth for depth in (8, 10) if bits(pixel_format) <= depth), 16)
    alpha = "a" if has_alpha(pixel_format) else ""
    ending = "" if depth == 8 else f"{depth}le"
    if is_rgb(pixel_format) or pixel_format.name.startswith("xyz"):
        return f"gbr{alpha}p{ending}"
    is_grey = len(pixel_format.components) < 3
    across, down = (2, 2) if is_grey else chroma_steps(pixel_format)
    sampling = "444" if full_chroma or across == 1 else "422" if down == 1 else "420"
    return f"yuv{alpha}{sampling}p{ending}"


def displayed_size(width: int, height: int, pixel_aspect: Fraction) -> tuple[int, int]:
    """The size in square pixels, reached by stretching and never by squeezing."""
    stretch = min(max(float(pixel_aspect), 1 / MOST_STRETCH), MOST_STRETCH)
    return round(width * max(stretch, 1)), round(height * max(1 / stretch, 1))


def kind_of(frame: av.VideoFrame) -> tuple[int, int, str, int, int]:
    """What a `Filters` takes for granted of every frame that it is given."""
    return frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range


def range_of(frame: av.VideoFrame) -> int:
    return FULL_RANGE if frame.format.name.startswith("yuvj") else frame.color_range


class Filters:
    """A chain of filters that gives one frame for each, all of the same kind as `like`."""

    def __init__(self, like: av.VideoFrame, steps: list[Step]) -> None:
        entry = (
            f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:"
            f"time_base={like.time_base}:colorspace={like.colorspace}:range={like.color_range}"
        )
        self._graph = Graph()
        self._graph.threads = 1
        chain = [("buffer", entry), *steps, ("buffersink", "")]
        nodes = [self._graph.add(name, arguments or None) for name, arguments in chain]
        self._graph.link_nodes(*nodes).configure()

    def apply(self, frame: av.VideoFrame) -> av.VideoFrame:
        self._graph.vpush(frame)
        return self._graph.vpull()
