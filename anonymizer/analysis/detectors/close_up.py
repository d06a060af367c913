"""Finds a face so near that the picture shows only part of it, which no scanner would propose."""

from collections.abc import Mapping

import numpy as np

from anonymizer.analysis.detectors.bundled import Bundled
from anonymizer.analysis.detectors.coding import CROP_PX
from anonymizer.analysis.detectors.looks import SecondLook, crops_around
from anonymizer.core.boxes import Boxes, sizes
from anonymizer.core.picture import Picture

PRIOR_SHIFT = -4.5  # Three in ten of its lessons were such faces, and few real pictures are.
SURE_LOGIT, LARGE_SHARE = 2.0, 0.4  # Of a face that was found, and is all there is to see.


class CloseUp(Bundled):
    """Its one candidate is the whole picture.

    Labelled photos hardly ever hold such a face, so no calibration could weigh it. Its score is
    evidence as it stands.
    """

    name, floor = "close-up", -3.0

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        seen, short_px = (
            earlier.get(SecondLook.name, Boxes.of()),
            min(picture.width, picture.height),
        )
        if (sizes(seen[seen.scores > SURE_LOGIT].xyxy) > LARGE_SHARE * short_px).any():
            return Boxes.of()
        whole = np.array([[0.0, 0, picture.width, picture.height]])
        logits = self._network(crops_around(picture, whole, 1, CROP_PX))[:, 0, 0, 0]
        found = Boxes.of(whole, logits + PRIOR_SHIFT)
        return found[found.scores > self.floor]
