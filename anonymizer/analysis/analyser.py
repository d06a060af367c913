"""The first of the two steps: detect, calibrate, fuse, and carry through time."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple

from anonymizer.analysis.evidence.fusion import Detections, Sightings
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.schedule import Visit, schedule
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S
from anonymizer.analysis.tracking.tracker import Tracker
from anonymizer.core.boxes import Boxes
from anonymizer.core.frame import AnyFrame
from anonymizer.core.picture import Picture
from anonymizer.core.regions import Moment, Regions
from anonymizer.core.threads import map_in_order


class Pace(NamedTuple):
    """How far results may lag. Frames that queue for each worker keep it busy, and add to that."""

    look_ahead_s: float
    queued_frames: int


RECORDED, PROMPT, LIVE = Pace(LOOK_AHEAD_S, 4), Pace(LOOK_AHEAD_S, 0), Pace(0.4, 0)


class Analyser:
    """Loaded once, and then shared by any number of streams and threads."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self.searches = searches

    @property
    def detector_names(self) -> list[str]:
        return [name for search in self.searches for name in search.ensemble.names]

    @property
    def device(self) -> str:
        return self.searches[0].ensemble.device

    def analyse(
        self, frames: Iterable[AnyFrame], cores: int = 1, pace: Pace = RECORDED
    ) -> Generator[tuple[AnyFrame, Regions], None, None]:
        """Every frame in order, with its regions."""
        tracks, numbers, start_s = count(1), count(), None
        for still, run in groupby(frames, lambda frame: frame.still):
            analysed = self._stills if still else partial(self._stream, cores=cores, pace=pace)
            for frame, regions in analysed(run, tracks):
                start_s = frame.time_s if start_s is None else start_s
                yield frame, replace(regions, moment=_placed(regions.moment, numbers, start_s))

    def _stills(
        self, frames: Iterable[AnyFrame], tracks: Iterator[int]
    ) -> Iterator[tuple[AnyFrame, Regions]]:
        for shot, frame in enumerate(frames):
            pictures = frame.pictures()
            moment = Moment(frame.size, time_s=frame.time_s, until_s=frame.time_s, shot=shot)
            parts = []
            for search in self.searches:
                found = _united(search.ensemble.detect(picture) for picture in pictures)
                parts.append(search.in_still(found, moment, tracks))
            yield frame, parts[0].followed_by(parts[1:])

    def _stream(
        self, frames: Iterable[AnyFrame], tracks: Iterator[int], cores: int, pace: Pace
    ) -> Iterator[tuple[AnyFrame, Regions]]:
        tracker, waiting = Tracker(self.searches, tracks, pace.look_ahead_s), deque[AnyFrame]()
        for visit, sightings in self.sightings(frames, cores, pace):
            waiting.append(visit.frame)
            for regions in tracker.step(visit, sightings):
                yield waiting.popleft(), regions
        for regions in tracker.flush():
            yield waiting.popleft(), regions

    def sightings(
        self, frames: Iterable[AnyFrame], cores: int = 1, pace: Pace = RECORDED
    ) -> Iterator[tuple[Visit[AnyFrame], list[Sightings]]]:
        """What each search saw on each frame of a stream: nothing, if it was not examined."""
        workers = cores // 2  # The rest are left for decoding, following and encoding.
        memories = defaultdict[int, dict[str, Any]](dict)

        def scan(visit: Visit[AnyFrame]) -> tuple[Visit[AnyFrame], list[_Scan]]:
            views = enumerate(visit.frame.pictures() if len(visit.foci) else [])
            pictures = [picture.in_stream(visit.foci, memories[view]) for view, picture in views]
            return visit, [_Scan.begin(picture, self.searches) for picture in pictures]

        visits = schedule(frames, min(search.ensemble.rest_s for search in self.searches))
        for visit, scans in map_in_order(scan, visits, workers, 1 + pace.queued_frames * workers):
            yield visit, [_fused(search, scans) for search in self.searches] if scans else []


class _Scan(NamedTuple):
    """A picture, and what the detectors that may take frames in any order found in it."""

    picture: Picture
    led: dict[Search, Detections]

    @classmethod
    def begin(cls, picture: Picture, searches: Sequence[Search]) -> "_Scan":
        return cls(picture, {search: search.ensemble.lead(picture) for search in searches})


def _fused(search: Search, scans: Sequence[_Scan]) -> Sightings:
    found = _united(search.ensemble.detect(picture, led[search]) for picture, led in scans)
    return search.fuse(found, closely=scans[0].picture.closely)


def _united(views: Iterable[Detections]) -> Detections:
    found = list(views)
    return {name: Boxes.join(one[name] for one in found) for name in found[0]}


def _placed(moment: Moment, numbers: Iterator[int], start_s: float) -> Moment:
    """Numbered, and timed from the first frame in whole milliseconds, as a plan stores it."""
    time_s, until_s = (round(at_s - start_s, 3) for at_s in (moment.time_s, moment.until_s))
    return replace(moment, frame=next(numbers), time_s=time_s, until_s=until_s)
