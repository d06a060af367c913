"""Runs an ensemble over a stream, where detectors may lean on the frames before."""

import math
from collections import defaultdict
from typing import Any

from anonymizer.boxes import Boxes, centres
from anonymizer.detectors.ensemble import Ensemble, follows
from anonymizer.picture import Picture
from anonymizer.temporal.motion import Motion

View = tuple[Picture, dict[str, Boxes]]


class StreamDetection:
    """`resting_at` and `complete` take the frames in order. `begin` may run on any thread."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._followers = {detector.name for detector in ensemble.detectors if follows(detector)}
        self._rests = {
            d.name: getattr(d, "rest_s", 0) for d in ensemble.detectors if not follows(d)
        }
        if all(self._rests.values()):  # Every frame must be examined by something.
            self._rests = {}
        self._due_s = dict.fromkeys(self._rests, -math.inf)
        self._memories = defaultdict[int, dict[str, Any]](dict)
        self._last: list[dict[str, Boxes]] = []

    def resting_at(self, time_s: float) -> set[str]:
        resting = {name for name, due_s in self._due_s.items() if time_s < due_s}
        self._due_s |= {
            n: time_s + rest for n, rest in self._rests.items() if rest and n not in resting
        }
        return resting

    def begin(self, picture: Picture, resting: set[str]) -> View:
        return picture, self._ensemble.run(picture, {}, leaving=resting | self._followers)

    def complete(self, views: list[View], motion: Motion | None) -> list[dict[str, Boxes]]:
        """Every detector's boxes in each view. Where the motion is unknown, none of them rests."""
        if motion and len(views) == len(self._last):
            for (_, found), last in zip(views, self._last, strict=True):
                for name in self._rests.keys() - found.keys():
                    found[name] = last[name].moved(motion.forward(centres(last[name].xyxy)))
        for index, (picture, _) in enumerate(views):
            picture.memory = self._memories[index]
        self._last = [self._ensemble.run(picture, found) for picture, found in views]
        return self._last
