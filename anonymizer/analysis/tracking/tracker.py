"""Follows regions through a stream, deciding each frame from its past and its near future.

A frame joins the `timeline`, and its sightings join each kind's `history`. Once the look-ahead has
passed, its `window` is `pooled` into evidence and boxes, and the tracks that remain are `named`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.association import overlaps
from anonymizer.analysis.tracking.history import History
from anonymizer.analysis.tracking.naming import Names
from anonymizer.analysis.tracking.pooling import pool_boxes, pool_lift
from anonymizer.analysis.tracking.schedule import Visit
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S, Timeline
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.boxes import intersection
from anonymizer.core.frame import AnyFrame
from anonymizer.core.regions import Moment, Regions

LEAST_LIFT = 0.5  # Fainter tracks are left out of the result.


class Tracker:
    """Call `step` for each frame, then `flush`. Results lag by at most `look_ahead_s`.

    Tracks take their numbers from `numbers`. Nothing here depends on the cost ratio, which is why
    raising it can only add masks.
    """

    def __init__(
        self, searches: Sequence[Search], numbers: Iterator[int], look_ahead_s: float = LOOK_AHEAD_S
    ) -> None:
        self._look_ahead_s, self._timeline = look_ahead_s, Timeline()
        self._followers = [Follower(search, self._timeline, numbers) for search in searches]

    def step(self, visit: Visit[AnyFrame], sightings: Sequence[Sightings]) -> list[Regions]:
        """Take the next frame, and return the regions of each frame that is now decided.

        There are `sightings` for each search, or none if the frame was not examined.
        """
        self._timeline.add(visit)
        for follower in self._followers:
            follower.history.carry_forward()
        for follower, seen in zip(self._followers, sightings, strict=bool(sightings)):
            follower.add(seen)
        return list(self._decide_until(visit.frame.time_s - self._look_ahead_s))

    def flush(self) -> list[Regions]:
        return list(self._decide_until(np.inf))

    def _decide_until(self, time_s: float) -> Iterator[Regions]:
        for forgotten in self._timeline.advance(time_s):
            now = self._timeline.now
            moment = Moment(
                size=now.thumbnail.picture_size,
                time_s=now.time_s,
                until_s=now.time_s + now.shown_s,
                shot=now.shot,
                still=False,
            )
            for follower in self._followers:
                follower.history.forget(forgotten)
            first, *others = (follower.decide(moment) for follower in self._followers)
            yield first.followed_by(others) if others else first


class Follower:
    """The tracks of one kind."""

    def __init__(self, search: Search, timeline: Timeline, numbers: Iterator[int]) -> None:
        self._search, self._rule, self._timeline = search, search.temporal_rule, timeline
        self.history, self._names = History(timeline), Names(numbers)

    def add(self, seen: Sightings) -> None:
        lifts = seen.evidence - self._rule.floor_for(seen.xyxy)
        kept = lifts > 0
        self.history.add(seen.xyxy[kept], lifts[kept], seen.conflict[kept])

    def decide(self, moment: Moment) -> Regions:
        if not len(self.history.tracks):
            return Regions.of(moment)
        window = Window.around_now(self._timeline, self.history)
        lift = pool_lift(window, self._rule)
        shown = np.flatnonzero(lift > LEAST_LIFT)
        window, lift = window.of_tracks(shown), lift[shown]
        xyxy = pool_boxes(window, lift)
        seen = window.either_side(window.lifts).any(axis=0)

        redundant, crossing = overlaps(xyxy, lift, seen)
        kept = ~redundant & (intersection(xyxy, np.array([0, 0, *moment.size])) > 0)
        serials = self.history.tracks.serial[shown]
        return Regions.of(
            moment,
            xyxy[kept],
            (lift + self._rule.floor_for(xyxy))[kept],
            kind=self._search.kind,
            conflict=window.either_side(window.conflicts).max(axis=0)[kept],
            seen=seen[kept],
            track=self._names.of(serials[kept], crossing[kept], seen[kept], moment),
            takes_stakes=self._search.takes_stakes,
        )
