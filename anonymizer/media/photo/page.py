"""One picture of a photo file, as an array in its own depth and channels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from PIL import Image

from anonymizer.core.boxes import Pixels
from anonymizer.core.canvas import Canvas, Coding, Samples
from anonymizer.core.frame import pictures_of
from anonymizer.core.picture import Picture


@dataclass
class Page:
    """A page or a frame. `samples` is `(rows, columns, channels)`; `mode` is Pillow's name."""

    samples: Samples
    mode: str
    time_s: float = 0
    duration_ms: float = 0
    still: bool = True
    wraps: bool = False
    bits: int = 8
    """The depth in the file. Deeper samples than 8 bits are scaled to span 16."""
    premultiplied: bool = False
    """How the file stores colours. In `samples` they are never multiplied by alpha."""
    coarsely_coded = False

    @property
    def size(self) -> tuple[int, int]:
        return self.samples.shape[1], self.samples.shape[0]

    @property
    def has_alpha(self) -> bool:
        return self.mode.endswith("A")

    @property
    def is_see_through(self) -> bool:
        return self.has_alpha and bool(self.samples[..., -1].min() < self._peak)

    @cached_property
    def _peak(self) -> float:
        if self.samples.dtype == np.uint8:
            return 255
        if self.samples.dtype != np.uint16:
            return float(self.samples.max(initial=0, where=np.isfinite(self.samples))) or 1
        # Deep samples often use only the low part of their range, as those of 12-bit cameras do.
        used = int(self.samples.max()).bit_length()
        spans_all = used > 14 or self.has_alpha or self.mode == "CMYK"
        return 65535 if spans_all else 2 ** max(used, 8) - 1

    def eight_bit(self) -> Samples:
        if self.samples.dtype == np.uint8:
            return self.samples
        return np.atleast_3d(cv2.convertScaleAbs(self.samples, alpha=255 / self._peak))

    def converted(self, mode: str) -> Self:
        """With 8 bits a sample, in another mode or in its own."""
        image = as_image(self.eight_bit(), self.mode).convert(mode)
        return replace(self, samples=np.atleast_3d(np.asarray(image)), mode=mode)

    def rgb(self) -> Pixels:
        return self.eight_bit() if self.mode == "RGB" else self.converted("RGB").samples

    def grey(self) -> Pixels:
        greys = [picture.grey for picture in self.pictures()]
        return np.asarray(cv2.addWeighted(greys[0], 0.5, greys[-1], 0.5, 0), np.uint8)

    def pictures(self) -> list[Picture]:
        alpha = self.eight_bit()[..., -1] if self.is_see_through else None
        return pictures_of(self, self.rgb(), alpha)

    def canvas(self) -> Canvas:
        colours, peak = self.samples.shape[2] - self.has_alpha, self._peak
        if self.mode == "CMYK":
            ink, scale = Coding.cmyk(), peak / 255
            coding = Coding(ink.forward * scale, ink.offset * scale, ink.backward / scale, peak)
        else:
            coding = (Coding.rgb if colours == 3 else Coding.grey)(peak)
        alpha = self.samples[..., colours:] if self.has_alpha else None
        return Canvas([self.samples[..., :colours]], coding, *self.size, alpha)


def as_image(samples: Samples, mode: str = "") -> Image.Image:
    """`mode` tells CMYK from RGBA. The shape tells the rest."""
    if mode == "CMYK":
        return Image.frombytes("CMYK", samples.shape[1::-1], samples.tobytes())
    return Image.fromarray(squeezed(samples))


def squeezed(samples: Samples) -> Samples:
    """Codecs want a grey picture without an axis of channels."""
    return np.ascontiguousarray(samples[..., 0] if samples.shape[2] == 1 else samples)
