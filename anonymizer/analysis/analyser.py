"""The first of the two steps: detect, calibrate, fuse, and carry through time."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple, Self

from anonymizer.analysis.evidence.fusion import Detections, Sightings
from anonymizer.analysis.panorama import View, seam_and_poles
from anonymizer.analysis.persons.linker import Linker
from anonymizer.analysis.persons.parts import with_parts_joined
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.patchwork import Patchwork
from anonymizer.analysis.tracking.schedule import Visit, schedule
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S
from anonymizer.analysis.tracking.tracker import Tracker
from anonymizer.core.boxes import Boxes, Floats
from anonymizer.core.frame import Frame
from anonymizer.core.picture import Picture
from anonymizer.core.regions import Moment, Regions
from anonymizer.core.threads import map_in_order

Memories = defaultdict[tuple[int, int], dict[str, Any]]
"""What detectors remember of a stream, for each picture of each view."""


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
    def device(self) -> str:
        return self.searches[0].ensemble.device

    def analyse[F: Frame](
        self,
        frames: Iterable[F],
        cores: int = 1,
        pace: Pace = RECORDED,
        start_s: float | None = None,
    ) -> Generator[tuple[F, Regions]]:
        """Every frame in order, with its regions. Times count from `start_s` or the first."""
        tracks, numbers = count(1), count()
        for still, run in groupby(frames, lambda frame: frame.still):
            analysed = self._stills if still else partial(self._stream, cores=cores, pace=pace)
            for frame, regions in analysed(run, tracks):
                start_s = frame.time_s if start_s is None else start_s
                yield frame, replace(regions, moment=_placed(regions.moment, numbers, start_s))

    def _stills[F: Frame](
        self, frames: Iterable[F], tracks: Iterator[int]
    ) -> Iterator[tuple[F, Regions]]:
        for shot, frame in enumerate(frames):
            moment = Moment(frame.size, time_s=frame.time_s, until_s=frame.time_s, shot=shot)
            scans = [_Scan.whole(view, self.searches) for view in _views(frame)]
            first, *others = (
                search.in_still(_fused(search, scans), moment, tracks) for search in self.searches
            )
            yield frame, with_parts_joined(first.followed_by(others))

    def _stream[F: Frame](
        self, frames: Iterable[F], tracks: Iterator[int], cores: int, pace: Pace
    ) -> Iterator[tuple[F, Regions]]:
        tracker = Tracker(self.searches, tracks, pace.look_ahead_s)
        waiting = deque[F]()

        def tracked() -> Iterator[Regions]:
            for visit, sightings in self.sightings(frames, cores, pace):
                waiting.append(visit.frame)
                yield from tracker.step(visit, sightings)
            yield from tracker.flush()

        linker = Linker(tracks)
        for regions in tracked():
            frame = waiting.popleft()
            yield frame, linker.step(frame, regions)

    def sightings[F: Frame](
        self, frames: Iterable[F], cores: int = 1, pace: Pace = RECORDED
    ) -> Iterator[tuple[Visit[F], list[Sightings]]]:
        """What each search saw on each frame of a stream: nothing, if it was not examined."""
        workers = cores // 2  # The rest are left for decoding, following and encoding.

        def scan(task: tuple[Visit[F], Memories]) -> tuple[Visit[F], list[_Scan]]:
            visit, memories = task
            if not len(visit.foci):
                return visit, []
            views = _views(visit.frame, memories)
            if visit.is_whole or visit.frame.wraps:
                return visit, [_Scan.whole(view, self.searches) for view in views]
            part = _Scan.within(visit.foci, views[0], self.searches)
            return visit, [] if part.is_empty else [part]

        visits = schedule(frames, min(search.ensemble.rest_s for search in self.searches))
        ahead = 1 + pace.queued_frames * workers
        for visit, scans in map_in_order(scan, _remembering(visits), workers, ahead):
            yield visit, [_fused(search, scans) for search in self.searches] if scans else []


def _remembering[F: Frame](visits: Iterable[Visit[F]]) -> Iterator[tuple[Visit[F], Memories]]:
    memories = Memories(dict)
    for visit in visits:
        if visit.is_afresh:
            memories = Memories(dict)
        yield visit, memories


def _views(frame: Frame, memories: Memories | None = None) -> list[View]:
    """The frame itself, and any other views that it needs."""
    views = [View(frame.pictures())]
    if frame.wraps:
        views += seam_and_poles(views[0].pictures[0])
    if memories is None:
        return views
    return [
        View([replace(p, memory=memories[view, n]) for n, p in enumerate(pictures)], place)
        for view, (pictures, place) in enumerate(views)
    ]


class _Scan(NamedTuple):
    """A view, and what the detectors that may take frames in any order found in its pictures."""

    view: View
    led: dict[Search, list[Detections]]

    @classmethod
    def whole(cls, view: View, searches: Sequence[Search]) -> Self:
        return cls(view, {s: [s.ensemble.lead(p) for p in view.pictures] for s in searches})

    @classmethod
    def within(cls, foci: Floats, view: View, searches: Sequence[Search]) -> Self:
        def lead(search: Search, picture: Picture) -> Detections:
            is_judged = any(detector.follows for detector in search.ensemble.detectors)
            patchwork = Patchwork(picture, foci, tightly=is_judged)
            found = search.ensemble.lead(patchwork.picture)
            return {name: patchwork.placed(boxes) for name, boxes in found.items()}

        return cls(view, {search: [lead(search, p) for p in view.pictures] for search in searches})

    @property
    def is_empty(self) -> bool:
        return not any(any(found.values()) for views in self.led.values() for found in views)

    def finish(self, search: Search) -> Sightings:
        pictures = self.view.pictures
        found = _united(map(search.ensemble.detect, pictures, self.led[search], strict=True))
        return self.view.place(search.fuse(found, closely=pictures[0].closely))


def _fused(search: Search, scans: Sequence[_Scan]) -> Sightings:
    first, *others = (scan.finish(search) for scan in scans)
    return first.followed_by(others)


def _united(views: Iterable[Detections]) -> Detections:
    found = list(views)
    return {name: Boxes.join(one[name] for one in found) for name in found[0]}


def _placed(moment: Moment, numbers: Iterator[int], start_s: float) -> Moment:
    """Numbered, and timed from the first frame in whole milliseconds, as a plan stores it."""
    time_s, until_s = (round(at_s - start_s, 3) for at_s in (moment.time_s, moment.until_s))
    return replace(moment, frame=next(numbers), time_s=time_s, until_s=until_s)
