"""The middle of the chain: detect, calibrate, fuse, and carry through time."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterable
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, Self

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration, calibration_for
from anonymizer.analysis.evidence.fusion import VIDEO_STAKES, Detections, Fusion
from anonymizer.analysis.tracking.schedule import Turn, schedule
from anonymizer.analysis.tracking.tracker import LOOK_AHEAD_S, Tracker
from anonymizer.core.boxes import Boxes
from anonymizer.core.faces import Faces
from anonymizer.core.frame import AnyFrame, is_examined_closely
from anonymizer.core.picture import Picture
from anonymizer.core.threads import map_in_order
from anonymizer.settings import Settings

JOINT_FLOOR = -4.5  # Fainter sightings are too many to follow.


class Pace(NamedTuple):
    """How far results may lag. Frames that queue for each worker keep it busy, and add to that."""

    look_ahead_s: float
    queued_frames: int


RECORDED, PROMPT, LIVE = Pace(LOOK_AHEAD_S, 4), Pace(LOOK_AHEAD_S, 0), Pace(0.4, 0)


class FaceFinder:
    """Loaded once, and then shared by any number of streams and threads."""

    def __init__(self, ensemble: Ensemble, calibration: Calibration) -> None:
        self.ensemble = ensemble
        self._in_photos = Fusion(calibration, ensemble.names)
        self._in_video = {
            closely: Fusion(calibration, ensemble.names, VIDEO_STAKES, closely=closely)
            for closely in (True, False)
        }
        self._floor = JOINT_FLOOR if self._in_photos.is_joint else self._in_photos.background

    @classmethod
    def load(cls, settings: Settings) -> Self:
        tables = Calibration.load(settings.calibration).detectors if settings.calibration else {}
        fitted = {name: table.settings for name, table in tables.items()}
        ensemble = Ensemble(settings.detectors, settings.models, settings.device, fitted)
        return cls(ensemble, calibration_for(ensemble.detectors, settings.calibration))

    def find(
        self, frames: Iterable[AnyFrame], cores: int = 1, pace: Pace = RECORDED
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        """Every frame in order, with its faces."""
        workers = cores // 2  # The rest are left for decoding, following and encoding.
        in_stream = partial(self._in_stream, workers=workers, pace=pace)
        for still, run in groupby(frames, lambda frame: frame.still):
            yield from (self._in_stills if still else in_stream)(run)

    def _in_stills(
        self, frames: Iterable[AnyFrame]
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        """Each frame is a shot of its own."""
        first_track = 1
        for shot, frame in enumerate(frames):
            found = _united(map(self.ensemble.detect, frame.pictures()))
            faces = self._in_photos(found).as_faces(frame.size, first_track, shot)
            first_track += len(faces)
            yield frame, faces

    def _in_stream(
        self, frames: Iterable[AnyFrame], workers: int, pace: Pace
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        tracker, waiting = Tracker(self._floor, pace.look_ahead_s), deque[AnyFrame]()
        memories = defaultdict[int, dict[str, Any]](dict)

        def scan(turn: Turn[AnyFrame]) -> tuple[Turn[AnyFrame], list[tuple[Picture, Detections]]]:
            if turn.focus is None:
                return turn, []
            pictures = turn.frame.pictures()
            for picture in pictures:
                picture.focus = turn.focus
            return turn, [(picture, self.ensemble.lead(picture)) for picture in pictures]

        turns = schedule(frames, self.ensemble.rest_s)
        for turn, scans in map_in_order(scan, turns, workers, 1 + pace.queued_frames * workers):
            waiting.append(turn.frame)
            found = []
            for view, (picture, led) in enumerate(scans):
                picture.memory = memories[view]
                found.append(self.ensemble.detect(picture, led))
            fusion = self._in_video[is_examined_closely(turn.frame)]
            sightings = fusion(_united(found)) if found else None
            for faces in tracker.step(turn, sightings):
                yield waiting.popleft(), faces
        for faces in tracker.flush():
            yield waiting.popleft(), faces


def _united(views: Iterable[Detections]) -> Detections:
    found = list(views)
    return {name: Boxes.join(one[name] for one in found) for name in found[0]}
