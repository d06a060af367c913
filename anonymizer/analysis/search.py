"""The search for one kind of thing: its detectors, and what their scores mean."""

from collections.abc import Iterator
from itertools import islice

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.analysis.evidence.fusion import Detections, Fusion, Sightings
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.core.regions import Kind, Moment, Regions


class Search:
    def __init__(self, kind: Kind, ensemble: Ensemble, calibration: Calibration) -> None:
        self.kind, self.ensemble, self.calibration = kind, ensemble, calibration
        self._fusions = {
            closely: Fusion(calibration, ensemble.names, closely=closely)
            for closely in (True, False)
        }
        # The paper's rule speaks of pixels, and stakes of whole faces.
        self.takes_stakes = calibration.rule == "joint"
        self.temporal_rule = calibration.temporal or (
            TemporalRule()
            if self.takes_stakes
            else TemporalRule.above(self._fusions[True].background)
        )

    def fuse(self, found: Detections, *, closely: bool) -> Sightings:
        return self._fusions[closely](found)

    def in_still(self, seen: Sightings, moment: Moment, tracks: Iterator[int]) -> Regions:
        """The regions of a photo, where each sighting is a track and takes the next number."""
        return Regions.of(
            moment,
            seen.xyxy,
            seen.evidence,
            kind=self.kind,
            conflict=seen.conflict,
            track=list(islice(tracks, len(seen))),
            takes_stakes=self.takes_stakes,
        )
