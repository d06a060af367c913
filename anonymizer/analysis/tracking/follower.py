"""Follows sightings from frame to frame, and hands over each frame once its future is known."""

from collections.abc import Iterator, Sequence

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.tracking.history import History
from anonymizer.analysis.tracking.rule import TemporalRule
from anonymizer.analysis.tracking.schedule import Visit
from anonymizer.analysis.tracking.timeline import Timeline
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Moment

type Ripe = tuple[Moment, list[Window | None]]
"""A frame that can be decided, and each kind's window on it, or None where it has no tracks."""


class Follower:
    """Call `step` for each frame, then `flush`. There is one of `rules` for each kind."""

    def __init__(self, rules: Sequence[TemporalRule], look_ahead_s: float) -> None:
        self._look_ahead_s, self._timeline = look_ahead_s, Timeline()
        self._histories = [History(self._timeline, rule) for rule in rules]

    def step[F: Frame](self, visit: Visit[F], sightings: Sequence[Sightings]) -> list[Ripe]:
        """There are `sightings` for each kind, or none if the frame was not examined."""
        self._timeline.add(visit)
        for history in self._histories:
            history.carry_forward()
        for history, seen in zip(self._histories, sightings, strict=bool(sightings)):
            history.add(seen)
        return list(self._ripe(visit.frame.time_s - self._look_ahead_s))

    def flush(self) -> list[Ripe]:
        return list(self._ripe(float("inf")))

    def _ripe(self, until_s: float) -> Iterator[Ripe]:
        for forgotten in self._timeline.advance(until_s):
            now = self._timeline.now
            moment = Moment(
                size=now.thumbnail.picture_size,
                time_s=now.time_s,
                until_s=now.time_s + now.shown_s,
                shot=now.shot,
                still=False,
            )
            for history in self._histories:
                history.forget(forgotten)
            yield moment, [Window.around_now(self._timeline, h) for h in self._histories]
