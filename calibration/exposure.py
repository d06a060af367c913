"""Counts faces left exposed by the masks that `anonymize` would paint."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from anonymizer.analysis.evidence.fusion import Fusion
from anonymizer.core.boxes import Floats, Pixels, sizes
from anonymizer.core.canvas import Canvas, Coding
from anonymizer.core.masks import Masks
from anonymizer.core.regions import Kind, Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.render.painter import Painter
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined

CORE, COVERED = 0.8, 0.9  # A face is hidden when this much of the middle of its ellipse is.
SMALLEST_COUNTED_PX = 20
SIZE_BANDS_PX = (10, 20, 32, 64, 128, 256)


def regions_of(fusion: Fusion, photo: Examined, kind: Kind = Kind.FACE) -> Regions:
    seen, moment = fusion(photo.found), Moment(photo.shape[::-1])
    return Regions.of(
        moment,
        seen.xyxy,
        seen.evidence,
        kind=kind,
        conflict=seen.conflict,
        takes_stakes=fusion.is_joint,
    )


def covered_by(regions: Regions, cost_ratio: float) -> Pixels:
    return painted(Decision(cost_ratio)(regions).masks, regions.moment.size[::-1])


def painted(masks: Masks, shape: tuple[int, int]) -> Pixels:
    plane = np.zeros((*shape, 1), np.uint8)
    Painter("solid", (255, 255, 255)).cover(
        Canvas([plane], Coding.grey(255), *shape[::-1]), masks, 0
    )
    return plane[..., 0]


def is_exposed(ellipse: Floats, covered: Pixels) -> bool:
    x, y, width, height, degrees = ellipse.tolist()
    reach = max(width, height) / 2
    left, top = max(int(x - reach), 0), max(int(y - reach), 0)
    near = covered[top : max(int(y + reach) + 2, 0), left : max(int(x + reach) + 2, 0)]
    core = np.zeros_like(near)
    if not core.size:
        return False
    cv2.ellipse(core, ((x - left, y - top), (CORE * width, CORE * height), degrees), 255, -1)
    return cv2.countNonZero(core & near) < COVERED * cv2.countNonZero(core)


@dataclass
class Exposure:
    """Parallel lists over every face that is not doubtful, and the share masked of each photo."""

    sizes_px: list[float] = field(default_factory=list)
    exposed: list[bool] = field(default_factory=list)
    masked: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, pictures: Iterable[tuple[LabelledPhoto, Pixels]]) -> Exposure:
        result = cls()
        for truth, covered in pictures:
            result.sizes_px += sizes(truth.xyxy)[~truth.doubtful].tolist()
            result.exposed += [is_exposed(e, covered) for e in truth.ellipses[~truth.doubtful]]
            result.masked.append(np.count_nonzero(covered) / covered.size)
        return result

    def between(self, least_px: float, below_px: float = np.inf) -> dict[str, float]:
        size = np.array(self.sizes_px)
        chosen = np.array(self.exposed)[(least_px <= size) & (size < below_px)]
        return {
            "faces": len(chosen),
            "exposed": round(100 * int(chosen.sum()) / max(len(chosen), 1), 2),
        }

    def summary(self) -> dict[str, object]:
        """Percentages."""
        bands = zip(SIZE_BANDS_PX, (*SIZE_BANDS_PX[1:], np.inf), strict=True)
        return self.between(SMALLEST_COUNTED_PX) | {
            "masked": round(100 * float(np.mean(self.masked)), 2),
            "by_size_px": {f"{low}+": self.between(low, high) for low, high in bands},
        }
