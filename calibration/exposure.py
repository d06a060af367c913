"""Counts what the masks that `anonymize` would paint leave exposed, and those that hit nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import cv2
import numpy as np

from anonymizer.analysis.search import Search
from anonymizer.core.boxes import Floats, Pixels, sizes
from anonymizer.core.canvas import Canvas, Coding
from anonymizer.core.masks import Masks
from anonymizer.core.regions import Kind, Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.render.painter import Painter
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined

COVERED = 0.9  # A thing is hidden when this much of its core is.
FACE_CORE, PLATE_CORE = 0.8, (0.85, 0.7)  # Of the label's ellipse, and of its box.
SMALLEST_COUNTED_PX, NARROWEST_COUNTED_PLATE_PX = 20, 32
SIZE_BANDS_PX = (10, 20, 32, 64, 128, 256)


def regions_of(search: Search, photo: Examined) -> Regions:
    seen = search.fuse(photo.found, closely=True)
    return search.in_still(seen, Moment(photo.shape[::-1]), count(1))


def covered_by(regions: Regions, cost_ratio: float) -> Pixels:
    return painted(Decision(cost_ratio)(regions).masks, regions.moment.size[::-1])


def painted(masks: Masks, shape: tuple[int, int]) -> Pixels:
    plane = np.zeros((*shape, 1), np.uint8)
    Painter("solid", (255, 255, 255)).cover(
        Canvas([plane], Coding.grey(255), *shape[::-1]), masks, 0
    )
    return plane[..., 0]


def is_exposed(ellipse: Floats, covered: Pixels, kind: Kind = Kind.FACE) -> bool:
    x, y, width, height, degrees = ellipse.tolist()
    reach = np.hypot(width, height) / 2
    left, top = max(int(x - reach), 0), max(int(y - reach), 0)
    near = covered[top : max(int(y + reach) + 2, 0), left : max(int(x + reach) + 2, 0)]
    core, middle = np.zeros_like(near), (x - left, y - top)
    if not core.size:
        return False
    if kind == Kind.PLATE:
        corners = cv2.boxPoints((middle, (PLATE_CORE[0] * width, PLATE_CORE[1] * height), degrees))
        cv2.fillConvexPoly(core, np.floor(corners).astype(np.int32), 255)
    else:
        cv2.ellipse(core, (middle, (FACE_CORE * width, FACE_CORE * height), degrees), 255, -1)
    return cv2.countNonZero(core & near) < COVERED * cv2.countNonZero(core)


def count_strays(truth: LabelledPhoto, covered: Pixels) -> int:
    """Covered patches that touch no label, however small or doubtful."""
    patch_count, patches = cv2.connectedComponents(covered)
    touched = patches[truth.face_pixels((len(covered), covered.shape[1])) > 0]
    return len(np.setdiff1d(np.arange(1, patch_count), touched))


@dataclass
class Exposure:
    """Parallel lists over every label that is not doubtful, and over the photos."""

    kind: Kind = Kind.FACE
    sizes_px: list[float] = field(default_factory=list)
    exposed: list[bool] = field(default_factory=list)
    masked: list[float] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, pictures: Iterable[tuple[LabelledPhoto, Pixels]], kind: Kind = Kind.FACE) -> Self:
        result = cls(kind)
        for truth, covered in pictures:
            sure = ~truth.doubtful
            result.sizes_px += sizes(truth.xyxy)[sure].tolist()
            result.exposed += [is_exposed(one, covered, kind) for one in truth.ellipses[sure]]
            result.masked.append(np.count_nonzero(covered) / covered.size)
            result.strays.append(count_strays(truth, covered))
        return result

    def between(self, least_px: float, below_px: float = np.inf) -> dict[str, float]:
        size = np.array(self.sizes_px)
        chosen = np.array(self.exposed)[(least_px <= size) & (size < below_px)]
        return {
            f"{self.kind.noun}s": len(chosen),
            "exposed": round(100 * int(chosen.sum()) / max(len(chosen), 1), 2),
        }

    def summary(self) -> dict[str, Any]:
        """Percentages, but for `strays`, which is a number for each photo."""
        bands = zip(SIZE_BANDS_PX, (*SIZE_BANDS_PX[1:], np.inf), strict=True)
        least_px = NARROWEST_COUNTED_PLATE_PX if self.kind == Kind.PLATE else SMALLEST_COUNTED_PX
        return self.between(least_px) | {
            "masked": round(100 * float(np.mean(self.masked)), 2),
            "strays": round(float(np.mean(self.strays)), 2),
            "by_size_px": {f"{low}+": self.between(low, high) for low, high in bands},
        }


def in_words(summary: dict[str, Any]) -> str:
    exposed, masked, strays = summary["exposed"], summary["masked"], summary["strays"]
    return f"{exposed:.1f}% exposed, {masked:.1f}% masked, {strays:.2f} strays a picture"
