"""The networks that find number plates. They are run as those for faces are."""

import math
from collections.abc import Iterator

from anonymizer.analysis.detectors.bundled import Coarse
from anonymizer.analysis.detectors.looks import CostlyLook
from anonymizer.analysis.detectors.verdicts import COSTLY
from anonymizer.core.picture import Picture

LARGEST_PLATE_PX = 60  # That the scanner finds on one pyramid level.


class PlateScanner(Coarse):
    """Scans from full size, since a legible plate may be 6 px high, to one that fills the frame."""

    name, floor = "plate-scanner", -1.4

    def _halvings(self, picture: Picture) -> Iterator[int]:
        largest = max(picture.width, picture.height, LARGEST_PLATE_PX)
        yield from range(math.ceil(math.log2(largest / LARGEST_PLATE_PX)) + 1)


class PlateLook(CostlyLook):
    """Tells a plate from a sign, a grille or a window, by the vehicle around it."""

    name, floor = "plate-look", -7.0
    follows = (PlateScanner.name,)
    patience = COSTLY._replace(contrary_change=0.7)  # A scanner's logits are flatter than a look's.
