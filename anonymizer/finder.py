"""The middle of the chain: detect, calibrate, fuse, and carry through time."""

from collections import deque
from collections.abc import Generator, Iterable
from typing import Protocol, Self, TypeVar

from anonymizer.boxes import Boxes, Pixels
from anonymizer.cover.canvas import Canvas
from anonymizer.detectors.ensemble import Ensemble
from anonymizer.evidence.calibration import Calibration, calibration_for
from anonymizer.evidence.fusion import Detections, Fusion
from anonymizer.faces import Faces
from anonymizer.picture import Picture
from anonymizer.settings import Settings
from anonymizer.temporal.detection import StreamDetection, View
from anonymizer.temporal.motion import Thumbnail
from anonymizer.temporal.tracker import LOOK_AHEAD_S, Tracker
from anonymizer.threads import map_in_order

JOINT_FLOOR = -4.5  # Fainter sightings are too many to follow.


class Frame(Protocol):
    """One upright picture of a video or a photo."""

    @property
    def time_s(self) -> float: ...

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed, which are the pixels that boxes are measured in."""

    def rgb(self) -> Pixels: ...

    def pictures(self) -> list[Picture]:
        """Every way in which the frame can be seen: transparency can hide a face, or draw one."""

    def canvas(self) -> Canvas: ...


AnyFrame = TypeVar("AnyFrame", bound=Frame)


class FaceFinder:
    """Loaded once, and then shared by any number of streams and threads."""

    def __init__(self, ensemble: Ensemble, calibration: Calibration) -> None:
        self.ensemble = ensemble
        self._in_photos = Fusion(calibration, ensemble.names, still=True)
        self._in_video = Fusion(calibration, ensemble.names, still=False)
        self._floor = JOINT_FLOOR if self._in_video.is_joint else self._in_video.background

    @classmethod
    def load(cls, settings: Settings) -> Self:
        ensemble = Ensemble(settings.detectors, settings.models, settings.device)
        return cls(ensemble, calibration_for(ensemble.detectors, settings.calibration))

    def in_stills(
        self, frames: Iterable[AnyFrame]
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        """Each frame is a shot of its own."""
        first_track = 1
        for shot, frame in enumerate(frames):
            found = _united(map(self.ensemble.detect, frame.pictures()))
            faces = self._in_photos(found).as_faces(frame.size, first_track, shot)
            first_track += len(faces)
            yield frame, faces

    def in_stream(
        self, frames: Iterable[AnyFrame], workers: int = 1, look_ahead_s: float = LOOK_AHEAD_S
    ) -> Generator[tuple[AnyFrame, Faces], None, None]:
        """Every frame in order, each once the `look_ahead_s` after it has been examined too."""
        tracker, waiting = Tracker(self._floor, look_ahead_s), deque[AnyFrame]()
        detection = StreamDetection(self.ensemble)

        def examine(turn: tuple[AnyFrame, set[str]]) -> tuple[AnyFrame, list[View], Thumbnail]:
            frame, resting = turn
            views = [detection.begin(picture, resting) for picture in frame.pictures()]
            return frame, views, Thumbnail.of(views[0][0])

        turns = ((frame, detection.resting_at(frame.time_s)) for frame in frames)
        for frame, views, thumbnail in map_in_order(examine, turns, workers):
            waiting.append(frame)
            motion = tracker.advance(frame.time_s, thumbnail)
            found = _united(detection.complete(views, motion))
            for faces in tracker.observe(self._in_video(found)):
                yield waiting.popleft(), faces
        for faces in tracker.flush():
            yield waiting.popleft(), faces


def _united(views: Iterable[Detections]) -> Detections:
    found = list(views)
    return {name: Boxes.join(one[name] for one in found) for name in found[0]}
