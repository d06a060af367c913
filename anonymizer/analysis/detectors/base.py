"""The interface through which any detector plugs in."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from anonymizer.core.boxes import Boxes
from anonymizer.core.picture import Picture

PACKAGE_DATA = Path(__file__).parents[2] / "data"

Signature = Mapping[str, str | float]


class Detector(ABC):
    """Finds scored boxes. Scores may be on any scale; calibration gives them their meaning.

    A plug-in need not derive from this. It needs `name`, `settings` and `detect`.
    """

    name: str
    """Identifies the detector in calibration files."""
    settings: Signature
    """Everything that changes the scores. A calibration holds only for equal settings."""
    reentrant: bool = False
    """Lets several threads call `detect` at once."""
    follows: Sequence[str] = ()
    """The detectors whose boxes it reads, at least one of which must run before it.

    Such a detector sees a stream's frames in order; any other may see them in any order.
    """
    heeds_closely: bool = True
    """False if `Picture.closely` changes none of its boxes, so that a fit need run it only once."""
    rest_s: float = 0
    """Lets frames that show nothing new go unexamined for so long, if all detectors allow it."""
    device: str = "cpu"

    @abstractmethod
    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        """Return candidates, weak ones too. `earlier` has those of the detectors listed before."""

    def quarter_turns(self, picture: Picture, found: Boxes) -> int:
        """By how many, anticlockwise, the scene seems turned, given this detector's own boxes."""
        return 0


class PlugIn(Detector):
    """Another author's detector, with the defaults for the members that it leaves out."""

    def __init__(self, detector: Any) -> None:
        self._detector = detector
        for member in Detector.__annotations__.keys() & dir(detector):
            setattr(self, member, getattr(detector, member))

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        return self._detector.detect(picture, earlier)


def digest(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()
