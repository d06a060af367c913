"""The paper's idea applied to this product: how recognisable a badly placed mask leaves someone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from anonymizer.core.boxes import Floats, areas, around, centres, extents
from anonymizer.core.masks import Masks
from anonymizer.core.regions import Moment
from anonymizer.media.photo.page import Page
from anonymizer.render.painter import Painter
from anonymizer.targets.face import outline
from calibration.localization.eyes import Portrait
from calibration.localization.features import describe
from calibration.localization.learning import Experiment
from calibration.localization.measures import PERFECT, distance
from calibration.localization.surrogate import Surrogate

LOW, HIGH = (-1.5, -1.5, 0.3), (1.5, 1.5, 1.9)
MARGINS = np.arange(0.4, 1.81, 0.05)
ERROR_FACTORS = (1, 2, 4)  # Portraits are easy; crowds and profiles are located less well.


@dataclass(frozen=True)
class TrueBox:
    """Where a flawless detector would put its box, in eye distances from between the eyes."""

    offset: Floats
    extent: Floats

    @classmethod
    def fit(cls, boxes: Floats, eyes: Floats) -> Self:
        unit = distance(eyes)[:, None]
        offset = np.nanmedian((centres(boxes) - eyes.mean(axis=1)) / unit, axis=0)
        return cls(offset, np.nanmedian(extents(boxes) / unit, axis=0))

    def errors_of(self, boxes: Floats, eyes: Floats) -> Floats:
        unit = distance(eyes)[:, None]
        shift = (centres(boxes) - eyes.mean(axis=1)) / unit - self.offset
        return np.column_stack([shift, np.sqrt((extents(boxes) / unit / self.extent).prod(axis=1))])

    def experiment(self) -> Experiment:
        return Experiment("mask", LOW, HIGH, self._view_masked)

    def _view_masked(self, portrait: Portrait, error: Floats) -> Floats:
        """The attacker is granted the true eye positions."""
        unit = distance(portrait.eyes)
        centre = portrait.eyes.mean(axis=0) + (self.offset + error[:2]) * unit
        box = around(centre, self.extent * error[2] * unit).round().astype(int).tolist()
        page = Page(portrait.rgb.copy(), "RGB")
        Painter("blur", (0, 0, 0)).cover(page.canvas(), Masks.of(box), 0)
        return describe(page.samples, portrait.eyes)


def default_margin(boxes: Floats, picture_size: tuple[int, int]) -> float:
    """The product's tightest masks over these boxes, in the terms of ds."""
    masks = outline(boxes, np.full(len(boxes), np.inf), Moment(picture_size))
    return float(np.nanmedian(np.sqrt(areas(masks) / areas(boxes))))


def residual_recognition(
    surrogate: Surrogate, errors: Floats, uncovered: Floats, default: float
) -> dict[str, Any]:
    """By margin, the points by which clients are accepted more often than impostors are."""
    found = errors[~np.isnan(errors).any(axis=1)]
    bare = 100 * float(uncovered[0] - uncovered[1])

    def advantage(margin: float, factor: int) -> float:
        placed = (PERFECT + (found - PERFECT) * factor) * (1, 1, margin)
        client, impostor = surrogate.acceptance(placed, "knn").mean(axis=0)
        share_found = len(found) / len(errors)
        return round(float(100 * (client - impostor) * share_found + bare * (1 - share_found)), 2)

    return {
        "uncovered": round(bare, 2),
        "default_margin": round(default, 2),
        "at_default_margin": {str(f): advantage(default, f) for f in ERROR_FACTORS},
        "margins": MARGINS.round(2).tolist(),
        "by_error_factor": {str(f): [advantage(m, f) for m in MARGINS] for f in ERROR_FACTORS},
    }
