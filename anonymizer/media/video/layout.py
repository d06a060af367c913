"""The one size and pixel format of an output, and the fitting of any frame to it."""

from fractions import Fraction

import av
from av import VideoFormat

from anonymizer.media.video import pixels
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.pixels import BT709_MATRIX, FULL_RANGE, RGB_MATRIX, UNSTATED_MATRIX
from anonymizer.media.video.traits import Traits

UNSEEN_STRETCH = 0.01  # Not worth bars.


class Layout:
    def __init__(self, traits: Traits, encoding: Encoding) -> None:
        self.format = VideoFormat(encoding.pixel_format)
        self.pixel_aspect, self._unpadded = traits.pixel_aspect, (traits.width, traits.height)
        if encoding.square_pixels:
            self._unpadded = pixels.displayed_size(*self._unpadded, traits.pixel_aspect)
            self.pixel_aspect = Fraction(1)
        width, height = self._unpadded
        across, down = pixels.chroma_steps(self.format)
        self.width, self.height = width + -width % across, height + -height % down

        self.colorspace = BT709_MATRIX if traits.format.is_rgb else traits.colorspace
        self.color_range = FULL_RANGE if traits.format.is_rgb else traits.color_range
        if self.format.is_rgb:
            self.colorspace, self.color_range = RGB_MATRIX, FULL_RANGE
        elif self.format.name.startswith("yuvj"):
            self.color_range = FULL_RANGE
        elif self.color_range == FULL_RANGE and not encoding.states_range:
            self.color_range = pixels.LIMITED_RANGE
        self._ready_for: object = None
        self._filters: pixels.Filters | None = None

    def fit(self, frame: av.VideoFrame, pixel_aspect: Fraction) -> av.VideoFrame:
        """A frame that already fits is returned as it is. One of another shape gets black bars."""
        if (kind := (pixels.kind_of(frame), pixel_aspect)) != self._ready_for:
            steps = self._steps(frame, self._size_inside(frame, pixel_aspect))
            self._ready_for = kind
            self._filters = pixels.Filters(frame, steps) if steps else None
        return self._filters.apply(frame) if self._filters else frame

    def _size_inside(self, frame: av.VideoFrame, pixel_aspect: Fraction) -> tuple[int, int]:
        width, height = self._unpadded
        shape = frame.width / frame.height * float(pixel_aspect)
        widening = shape / (width / height * float(self.pixel_aspect))
        if abs(widening - 1) < UNSEEN_STRETCH:
            return width, height
        return max(round(width * min(widening, 1)), 2), max(round(height / max(widening, 1)), 2)

    def _steps(self, frame: av.VideoFrame, inner: tuple[int, int]) -> list[pixels.Step]:
        full, outer = self.color_range == FULL_RANGE, (self.width, self.height)
        matrices = {frame.colorspace, self.colorspace}
        new_matrix = not self.format.is_rgb and (
            frame.format.is_rgb or len(matrices - {UNSTATED_MATRIX}) > 1
        )
        same_range = self.format.is_rgb or full == (pixels.range_of(frame) == FULL_RANGE)
        same_samples = frame.format.name == self.format.name and same_range and not new_matrix
        if same_samples and (frame.width, frame.height) == inner == outer:
            return []
        scale = "{}:{}:flags=bicubic+accurate_rnd:interl=-1".format(*inner)
        scale += f":out_range={'pc' if full else 'tv'}"
        if new_matrix:
            scale += f":out_color_matrix={self.colorspace}"
        steps = [("scale", scale)]
        if inner != outer:
            # With subsampled chroma, `pad` would first crop any odd row and column.
            steps += [("format", pixels.nearest_planar(self.format, full_chroma=True))]
            if inner == self._unpadded:
                edges = f"right={self.width - inner[0]}:bottom={self.height - inner[1]}"
                steps += [("pad", "{}:{}".format(*outer)), ("fillborders", f"{edges}:mode=smear")]
            else:
                steps += [("pad", "{}:{}:-1:-1:black@0".format(*outer))]
            steps += [("scale", f"interl=-1:out_range={'pc' if full else 'tv'}")]
        return [*steps, ("format", self.format.name)]
