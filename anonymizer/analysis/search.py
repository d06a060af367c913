"""The search for one kind of thing: its detectors, and what their scores mean."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.evidence.fusion import Detections, Fusion, Sightings
from anonymizer.analysis.evidence.stakes import RELEASED_STAKES
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.core.boxes import Floats
from anonymizer.core.regions import Kind, Moment, Regions


class Search:
    def __init__(
        self, kind: Kind, ensemble: Ensemble, calibration: Calibration, *, is_own: bool = False
    ) -> None:
        self.kind, self.ensemble, self.calibration = kind, ensemble, calibration
        self.has_own_calibration = is_own  # The user's, and not the shipped one.
        self._fusions = {
            closely: Fusion(calibration, ensemble.names, closely=closely)
            for closely in (True, False)
        }
        is_joint = calibration.rule == "joint"
        self._is_released = is_joint and calibration.joint[0].predates_ignorance
        # The paper's rule speaks of pixels, and stakes of whole faces.
        self.takes_stakes = is_joint and not self._is_released
        self.temporal_rule = calibration.temporal or (
            TemporalRule() if is_joint else TemporalRule.above(self._fusions[True].background)
        )

    def fuse(self, found: Detections, *, closely: bool) -> Sightings:
        as_they_stand = (
            Sightings(boxes.xyxy, boxes.scores, conflict=0 * boxes.scores)
            for name, boxes in found.items()
            if name not in self.ensemble.names and len(boxes)
        )
        return self._fusions[closely](found).followed_by(list(as_they_stand))

    def in_still(self, seen: Sightings, moment: Moment, tracks: Iterator[int]) -> Regions:
        """The regions of a photo, where each sighting is a track and takes the next number."""
        numbers = list(islice(tracks, len(seen)))
        return self.regions(moment, seen.xyxy, seen.evidence, conflict=seen.conflict, track=numbers)

    def regions(self, moment: Moment, xyxy: Floats, evidence: Floats, **columns: Any) -> Regions:
        if self._is_released:
            evidence = evidence + RELEASED_STAKES.logs(xyxy, still=moment.still)
        return Regions.of(
            moment, xyxy, evidence, kind=self.kind, takes_stakes=self.takes_stakes, **columns
        )
