"""Follows regions through a stream, deciding each frame from its past and its near future.

The `follower` adds a frame to the `timeline`, and its sightings to each kind's `history`. Once the
look-ahead has passed, `pooling` turns the frame's `window` into evidence and boxes, and `naming`
numbers the tracks that remain.
"""

from collections.abc import Iterator, Sequence

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.follower import Follower, Ripe
from anonymizer.analysis.tracking.naming import Names
from anonymizer.analysis.tracking.pooling import pool
from anonymizer.analysis.tracking.schedule import Visit
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Moment, Regions


class Tracker:
    """Call `step` for each frame, then `flush`. Results lag by at most `look_ahead_s`.

    Tracks take their numbers from `numbers`. Nothing here depends on the cost ratio, which is why
    raising it can only add masks.
    """

    def __init__(
        self, searches: Sequence[Search], numbers: Iterator[int], look_ahead_s: float = LOOK_AHEAD_S
    ) -> None:
        self._names = {search: Names(numbers) for search in searches}
        self._follower = Follower([search.temporal_rule for search in searches], look_ahead_s)

    def step[F: Frame](self, visit: Visit[F], sightings: Sequence[Sightings]) -> list[Regions]:
        """Take the next frame, and return the regions of each frame that is now decided.

        There are `sightings` for each search, or none if the frame was not examined.
        """
        return [self._decide(ripe) for ripe in self._follower.step(visit, sightings)]

    def flush(self) -> list[Regions]:
        return [self._decide(ripe) for ripe in self._follower.flush()]

    def _decide(self, ripe: Ripe) -> Regions:
        moment, windows = ripe
        pairs = zip(self._names, windows, strict=True)
        parts = [self._regions(search, window, moment) for search, window in pairs if window]
        return parts[0].followed_by(parts[1:]) if parts else Regions.of(moment)

    def _regions(self, search: Search, window: Window, moment: Moment) -> Regions:
        pooled = pool(window, search.temporal_rule, moment.size)
        return search.regions(
            moment,
            pooled.xyxy,
            pooled.evidence,
            conflict=pooled.conflict,
            seen=pooled.seen,
            track=self._names[search].of(pooled.serial, pooled.crossing, pooled.seen, moment),
        )
