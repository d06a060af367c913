"""The box-based method of the paper's section 3 (after Xu et al.), for comparison."""

from collections.abc import Sequence

import numpy as np

from anonymizer.analysis.evidence.fusion import Detections, paint_owners
from anonymizer.analysis.evidence.mass import combine, evidence_of
from anonymizer.core.boxes import Boxes, Floats, iou
from calibration.detections import Examined
from calibration.fit import mass_table


class BoxMethod:
    """`overlap` is the paper's lambda, used both to label boxes and to cluster them."""

    def __init__(self, examined: Sequence[Examined], overlap: float) -> None:
        self._overlap = overlap
        self._tables = {}
        for name in examined[0].found:
            matches = [
                iou(p.found[name].xyxy, p.truth.xyxy).max(axis=1, initial=0) for p in examined
            ]
            scores = np.concatenate([photo.found[name].scores for photo in examined])
            self._tables[name] = mass_table(scores, 1.0 * (np.concatenate(matches) >= overlap), 1)

    def clusters(self, found: Detections) -> Boxes:
        """Each cluster's leading box, scored with the evidence of all its boxes combined."""
        xyxy = Boxes.join(found[name] for name in self._tables).xyxy
        masses = np.vstack(
            [
                np.column_stack([np.interp(found[name].scores, grid, part) for part in table.T])
                for name, (grid, table) in self._tables.items()
            ]
        )
        free = np.ones(len(xyxy), bool)
        leads, evidence = [], []
        for lead in np.argsort(-masses[:, 1]):
            if free[lead]:
                members = free & (iou(xyxy[lead, None], xyxy)[0] > self._overlap)
                free &= ~members
                leads.append(xyxy[lead])
                evidence.append(evidence_of(combine(masses[members])[0]))
        return Boxes.of(leads, evidence)

    def pixel_map(self, found: Detections, shape: tuple[int, int]) -> Floats:
        """A pixel in no cluster is never covered."""
        clusters = self.clusters(found)
        return np.append(clusters.scores, np.float32(-np.inf))[paint_owners(clusters, shape)]
