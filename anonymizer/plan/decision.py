"""From a frame's possible faces to the masks that are painted on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import iou
from anonymizer.core.faces import Faces
from anonymizer.core.masks import Masks, Shape

MISTAKABLE_IOU = 0.3  # Of masks. A visible face this close to a covered one is covered too.


@dataclass(frozen=True)
class Decision:
    """The cost ratio, and an operator's corrections: sets of tracks, and zones by frame."""

    cost_ratio: float
    accepted: frozenset[int] = frozenset()
    visible: frozenset[int] = frozenset()
    zones: Sequence[tuple[range, list[int]]] = field(default=())

    def masks(self, faces: Faces, frame: int) -> Masks:
        covered = should_cover(faces.evidence, self.cost_ratio)
        if self.accepted:
            covered |= np.isin(faces.tracks, list(self.accepted))
        if self.visible:
            spared = np.isin(faces.tracks, list(self.visible)) & covered
            boxes = faces.masks.astype(float)
            overlap = iou(boxes, boxes[covered & ~spared]).max(axis=1, initial=0)
            covered &= ~spared | (overlap > MISTAKABLE_IOU)
        chosen = faces[covered]
        zones = [(-n, box) for n, (frames, box) in enumerate(self.zones, 1) if frame in frames]
        squares = Masks.of([box for _, box in zones], Shape.RECTANGLE, [key for key, _ in zones])
        return Masks.of(chosen.masks, key=chosen.tracks).followed_by([squares])
