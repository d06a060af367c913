"""Decoded frames, brought to the output's layout and opened up as arrays."""

from collections.abc import Generator, Iterable
from fractions import Fraction

import av
import cv2
import numpy as np
from av import VideoFormat
from av.filter import Graph
from av.video.frame import PictureType
from av.video.plane import VideoPlane

from anonymizer.core.boxes import Pixels
from anonymizer.core.canvas import BT601, BT709, BT2020, Canvas, Coding, Samples
from anonymizer.core.frame import is_examined_closely
from anonymizer.core.picture import Picture
from anonymizer.media.video.traits import BT709_MATRIX, FULL_RANGE, RGB_MATRIX, Traits

MATRICES = {1: BT709, 5: BT601, 6: BT601, 9: BT2020, 10: BT2020}
MOST_STRETCH = 4  # Pixels of a stranger shape come from a broken header.


class Layout:
    """The one size and pixel format of every output frame: upright, planar and legal to encode."""

    def __init__(self, traits: Traits, pixel_format: str, *, square_pixels: bool = False) -> None:
        self.traits, self.format = traits, VideoFormat(pixel_format)
        stretch = min(max(float(traits.pixel_aspect), 1 / MOST_STRETCH), MOST_STRETCH)
        across, down = max(stretch, 1), max(1 / stretch, 1)
        self.pixel_aspect, self._unpadded = traits.pixel_aspect, (traits.width, traits.height)
        if square_pixels:
            self._unpadded = round(traits.width * across), round(traits.height * down)
            self.pixel_aspect, across, down = Fraction(1), 1, 1
        width, height = self._unpadded
        self.width = width + -width % (64 // self.format.chroma_width(64))
        self.height = height + -height % (64 // self.format.chroma_height(64))
        self.displayed = round(self.width * across), round(self.height * down)

        self._leaves_rgb = traits.is_rgb and not self.format.is_rgb
        self.colorspace = BT709_MATRIX if self._leaves_rgb else traits.colorspace
        full = traits.is_rgb or "yuvj" in pixel_format or traits.color_range == FULL_RANGE
        self.color_range = FULL_RANGE if full else traits.color_range
        self.is_plain_420 = pixel_format == "yuv420p" and across == down and not full
        bits = self.format.components[0].bits
        self.coding = Coding.yuv(bits, full_range=full, matrix=MATRICES.get(self.colorspace, BT601))
        if self.format.is_rgb:
            self.colorspace, self.coding = RGB_MATRIX, Coding.rgb(2**bits - 1, order=(1, 2, 0))

    def conform(self, frames: Iterable[av.VideoFrame]) -> Generator["VideoFrame", None, None]:
        """Frames that already fit pass without a copy. All lose their captions and vendor data."""
        graph, fits = None, None
        for frame in frames:
            kind = (
                frame.width,
                frame.height,
                frame.format.name,
                frame.colorspace,
                frame.color_range,
            )
            if graph is None or kind != fits:
                graph, fits = self._graph(frame), kind
            graph.vpush(frame)
            yield VideoFrame(graph.vpull(), self)

    def _graph(self, frame: av.VideoFrame) -> Graph:
        traits, turn, (width, height) = self.traits, self.traits.turn, self._unpadded
        colour_range = "pc" if self.color_range == FULL_RANGE else "tv"
        scale = f"{width}:{height}:flags=bicubic+accurate_rnd:interl=-1"
        scale += f":out_range={colour_range}" if self.color_range else ""
        scale += ":out_color_matrix=bt709" if self._leaves_rgb else ""
        steps = [("sidedata", "mode=delete")]
        steps += [("transpose", "cclock_flip")] * turn.transposed
        steps += [("hflip", "")] * turn.flip_x + [("vflip", ""), ("copy", "")] * turn.flip_y
        steps += [("scale", scale)]
        if (self.width, self.height) != self._unpadded:
            # With subsampled chroma, `pad` would first crop the odd row and column.
            unsampled = self.format.name.replace("420", "444").replace("422", "444")
            edges = f"right={self.width - width}:bottom={self.height - height}"
            steps += [("format", unsampled), ("pad", f"{self.width}:{self.height}")]
            steps += [("fillborders", f"{edges}:mode=smear")]
        steps += [("format", self.format.name), ("buffersink", "")]
        graph = Graph()
        graph.threads = 1
        entry = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:"
            f"time_base={traits.time_base}:colorspace={frame.colorspace}:range={frame.color_range}"
        )
        nodes = [
            graph.add(name, arguments or None) for name, arguments in [("buffer", entry), *steps]
        ]
        graph.link_nodes(*nodes).configure()
        return graph


class VideoFrame:
    still = wraps = False

    def __init__(self, native: av.VideoFrame, layout: Layout) -> None:
        self.native, self._layout = native, layout
        self.time_s, self.size = native.time, layout.displayed
        self.coarsely_coded = native.pict_type == PictureType.B
        native.pict_type = PictureType.NONE  # Or the encoder copies the source's key frames.

    def rgb(self) -> Pixels:
        width, height = self.size
        return np.asarray(
            self.native.to_ndarray(format="rgb24", width=width, height=height, threads=1), np.uint8
        )

    def grey(self) -> Pixels:
        """Luma, or the green of RGB."""
        samples, peak = self._planes()[0][..., 0], self._layout.coding.peak
        narrow = samples if peak < 256 else cv2.convertScaleAbs(samples, alpha=255 / peak)
        return np.asarray(narrow, np.uint8)

    def pictures(self) -> list[Picture]:
        # OpenCV is four times as fast, and detectors do not mind that it assumes BT.601.
        quick = self._layout.is_plain_420
        rgb = (
            cv2.cvtColor(self.native.to_ndarray(), cv2.COLOR_YUV2RGB_I420) if quick else self.rgb()
        )
        closely = is_examined_closely(self)
        return [Picture(np.asarray(rgb, np.uint8), closely=closely, time_s=self.time_s)]

    def canvas(self) -> Canvas:
        self.native.make_writable()  # The decoder predicts later frames from these very samples.
        planes = self._planes()
        return Canvas(planes[:3], self._layout.coding, *self.size, *planes[3:])

    def _planes(self) -> list[Samples]:
        sample = np.dtype("u1" if self._layout.coding.peak < 256 else "<u2")
        return [_samples(plane, sample) for plane in self.native.planes]


def _samples(plane: VideoPlane, sample: np.dtype) -> Samples:
    return np.frombuffer(plane, sample).reshape(plane.height, -1, 1)[:, : plane.width]  # type: ignore[call-overload]
