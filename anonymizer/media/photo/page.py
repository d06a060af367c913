"""One picture of a photo file, as an array in its own depth and channels."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from anonymizer.core.boxes import Pixels
from anonymizer.core.canvas import Canvas, Coding, Samples
from anonymizer.core.frame import is_examined_closely
from anonymizer.core.picture import Picture


@dataclass
class Page:
    """A page or a frame. `samples` is `(rows, columns, channels)`; `mode` is Pillow's name."""

    samples: Samples
    mode: str
    time_s: float = 0
    duration_ms: float = 0
    still: bool = True
    coarsely_coded = False
    wraps = False

    @property
    def size(self) -> tuple[int, int]:
        return self.samples.shape[1], self.samples.shape[0]

    @property
    def _colours(self) -> int:
        return self.samples.shape[2] - self.mode.endswith("A")

    @property
    def _peak(self) -> float:
        # Deep samples often use only part of their range, as those of 12-bit cameras do.
        if self.samples.dtype == np.uint8:
            return 255
        return 65535 if self.mode in ("LA", "RGB", "RGBA") else float(self.samples.max()) or 1

    def eight_bit(self) -> Samples:
        if self.samples.dtype == np.uint8:
            return self.samples
        return np.atleast_3d(cv2.convertScaleAbs(self.samples, alpha=255 / self._peak))

    def rgb(self) -> Pixels:
        samples = self.eight_bit()
        return samples if self.mode == "RGB" else np.asarray(self.image(samples).convert("RGB"))

    def image(self, samples: Samples) -> Image.Image:
        if self.mode == "CMYK":
            return Image.frombytes("CMYK", self.size, samples.tobytes())
        return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)

    def grey(self) -> Pixels:
        greys = [picture.grey for picture in self.pictures()]
        return np.asarray(cv2.addWeighted(greys[0], 0.5, greys[-1], 0.5, 0), np.uint8)

    def pictures(self) -> list[Picture]:
        views = [self.rgb()]
        if self.mode.endswith("A") and (alpha := self.eight_bit()[..., -1]).min() < 255:
            opacity = alpha / np.float32(255)
            backdrop = np.full_like(views[0], 255 if views[0].mean() < 200 else 0)
            views.append(cv2.blendLinear(views[0], backdrop, opacity, 1 - opacity))  # type: ignore[arg-type]
        return [
            Picture(view, closely=is_examined_closely(self), time_s=self.time_s) for view in views
        ]

    def canvas(self) -> Canvas:
        colours, peak = self._colours, self._peak
        coding = (
            Coding.cmyk() if colours == 4 else (Coding.rgb if colours == 3 else Coding.grey)(peak)
        )
        alpha = self.samples[..., colours:] if self.mode.endswith("A") else None
        return Canvas([self.samples[..., :colours]], coding, *self.size, alpha)
