"""What analysis and covering need of a frame, whichever kind of file it came from."""

import math
from typing import Protocol

import cv2
import numpy as np

from anonymizer.core.boxes import Pixels
from anonymizer.core.canvas import Canvas
from anonymizer.core.picture import Picture

SMALL_FRAME_PIXELS = 960 * 540  # A quarter of 1080p, which is what the coarse scanner sees of that.
BRIGHT_FROM = 200  # Of 255.


class Frame(Protocol):
    """One upright picture of a video or a photo."""

    @property
    def time_s(self) -> float: ...

    @property
    def still(self) -> bool:
        """True of a photo or a page, which has nothing to do with the frames around it."""

    @property
    def coarsely_coded(self) -> bool:
        """True of a B-frame, which encoders give fewer bits, and so less detail, than the rest."""

    @property
    def wraps(self) -> bool:
        """True of an equirectangular picture, whose left and right edges meet."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed, which are the pixels that boxes are measured in."""

    def rgb(self) -> Pixels: ...

    def grey(self) -> Pixels:
        """The cheapest view in which any change shows. Its size may differ from `size`."""

    def pictures(self) -> list[Picture]:
        """Every way in which the frame can be seen: transparency can hide a face, or draw one."""

    def canvas(self) -> Canvas: ...


def pictures_of(frame: Frame, rgb: Pixels, alpha: Pixels | None) -> list[Picture]:
    """Its colours alone and, with `alpha`, as they show on a backdrop that they stand out from."""
    views = [rgb]
    if alpha is not None:
        opacity = alpha / np.float32(255)
        backdrop = np.full_like(rgb, 255 if rgb.mean() < BRIGHT_FROM else 0)
        views.append(cv2.blendLinear(rgb, backdrop, opacity, 1 - opacity))  # type: ignore[arg-type]
    # A photo has no neighbouring frames to lean on, and a small frame costs little.
    closely = frame.still or math.prod(frame.size) <= SMALL_FRAME_PIXELS
    return [Picture(view, closely=closely, time_s=frame.time_s) for view in views]
