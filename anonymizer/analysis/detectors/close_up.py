"""Finds a face so near that the picture shows only part of it, which no scanner would propose."""

from collections.abc import Mapping

import numpy as np

from anonymizer.analysis.detectors.bundled import Bundled
from anonymizer.analysis.detectors.coding import CROP_PX, STRIP_SHAPE
from anonymizer.analysis.detectors.looks import SecondLook, crops_around
from anonymizer.core.boxes import Boxes, Floats, Pixels, extents, intersection, sizes
from anonymizer.core.picture import Picture

# Added to its logits: three in ten of its lessons were such faces, and few real pictures are.
WHOLE_PRIOR, STRIP_PRIOR = -4.2, -3.4
SURE_LOGIT, LARGE_SHARE = 2.0, 0.4  # Of a face that was found, and is all there is to see.


class CloseUp(Bundled):
    """Its candidates are the whole picture, and a strip at either side.

    Labelled photos hardly ever hold such a face, so no calibration could weigh it. Its score is
    evidence as it stands.
    """

    name, floor = "close-up", -3.4

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        seen = earlier.get(SecondLook.name, Boxes.of())
        is_large = sizes(seen.xyxy) > LARGE_SHARE * min(picture.width, picture.height)
        known = seen[is_large & (seen.scores > SURE_LOGIT)]
        parts = _parts(picture.width, picture.height)
        parts = parts[~intersection(parts.xyxy[:, None], known.xyxy).any(axis=1)]
        if not len(parts):
            return parts
        logits = self._network(_letterboxed(picture, parts.xyxy))[:, 0, 0, 0]
        found = Boxes.of(parts.xyxy, parts.scores + logits)
        return found[found.scores > self.floor]


def _parts(width: int, height: int) -> Boxes:
    """Each with its prior."""
    strip = STRIP_SHAPE * height
    xyxy = np.array(
        [[0, 0, width, height], [0, 0, strip, height], [width - strip, 0, width, height]]
    )
    parts = Boxes.of(xyxy, [WHOLE_PRIOR, STRIP_PRIOR, STRIP_PRIOR])
    return parts if width > 2 * strip else parts[:1]


def _letterboxed(picture: Picture, parts: Floats) -> Pixels:
    crops = crops_around(picture, parts, 1, CROP_PX)
    half_widths = extents(parts)[:, :1] / sizes(parts)[:, None] * CROP_PX / 2
    is_shown = np.abs(np.arange(CROP_PX) + 0.5 - CROP_PX / 2) < half_widths
    return crops * is_shown[:, None, :, None]
