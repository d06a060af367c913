"""Real localizers: a detector's best box, and eyes regressed from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self
from xml.etree import ElementTree

import numpy as np
from tqdm import tqdm

from anonymizer.analysis.detectors.classic import HAAR_CASCADE, Cascade, Haar, Hog
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import calibration_for
from anonymizer.analysis.evidence.fusion import Fusion
from anonymizer.core.boxes import Boxes, Floats, centres, sizes
from anonymizer.core.picture import Picture
from anonymizer.targets.face import FACES
from calibration.localization.eyes import Portrait

BUNDLED = "bundled"
WEAK_STAGES = 4
SMALLEST_SHARE = 0.2  # Of the photo's side. Someone asking for access fills much of it.
SCANNED_SIDE_PX = 200

type Find = Callable[[Picture], Boxes]


def detectors() -> dict[str, Find]:
    ensemble = Ensemble("default")
    fusion = Fusion(calibration_for(ensemble.detectors, None, FACES.calibrations), ensemble.names)

    def bundled(picture: Picture) -> Boxes:
        seen = fusion(ensemble.detect(picture))
        return Boxes.of(seen.xyxy, seen.evidence)

    def reduced(detector: Cascade | Hog) -> Find:
        def find(picture: Picture) -> Boxes:
            halvings = max(int(np.ceil(np.log2(picture.height / SCANNED_SIDE_PX))), 0)
            return detector.detect(Picture(picture.halved(halvings)), {}).scaled(2**halvings)

        return find

    classic = {"haar": Haar(), "hog": Hog(), "weak cascade": _weak_cascade()}
    return {BUNDLED: bundled} | {name: reduced(one) for name, one in classic.items()}  # type: ignore[arg-type]


def _weak_cascade() -> Cascade:
    root = ElementTree.parse(HAAR_CASCADE).getroot()
    for stages in root.iter("stages"):
        del stages[WEAK_STAGES:]
    return Cascade('<?xml version="1.0"?>\n' + ElementTree.tostring(root, "unicode"))


def best_boxes(name: str, find: Find, portraits: Sequence[Portrait]) -> Floats:
    """`(n, 4)`, with NaN where no face was found."""
    boxes = np.full((len(portraits), 4), np.nan)
    for row, portrait in zip(boxes, tqdm(portraits, name, leave=False, disable=None), strict=True):
        found = find(Picture(portrait.rgb))
        found = found[sizes(found.xyxy) >= SMALLEST_SHARE * min(portrait.rgb.shape[:2])]
        if len(found):
            row[:] = found.xyxy[found.scores.argmax()]
    return boxes


@dataclass(frozen=True)
class EyeTemplate:
    """Where a detector's box usually has the eyes: offsets from its centre, in box sizes."""

    offsets: Floats

    @classmethod
    def fit(cls, boxes: Floats, eyes: Floats) -> Self:
        offsets = (eyes - centres(boxes)[:, None]) / sizes(boxes)[:, None, None]
        return cls(np.nanmedian(offsets, axis=0))

    def eyes_in(self, boxes: Floats) -> Floats:
        return centres(boxes)[:, None] + self.offsets * sizes(boxes)[:, None, None]
