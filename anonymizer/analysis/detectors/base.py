"""The interface through which any detector plugs in."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from anonymizer.core.boxes import Boxes
from anonymizer.core.picture import Picture

PACKAGE_DATA = Path(__file__).parents[2] / "data"

Settings = Mapping[str, str | float]


class Detector(Protocol):
    """Finds scored boxes. Scores may be on any scale; calibration gives them their meaning.

    Three attributes are optional. `reentrant = True` lets several threads call `detect` at once.
    `follows` names the detectors whose boxes it reads, at least one of which must run before it.
    Such a detector sees a stream's frames in order; any other may see them in any order.
    `rest_s` lets frames that show nothing new go unexamined for that long, if every detector in
    use allows it.
    """

    @property
    def name(self) -> str:
        """Identifies the detector in calibration files."""

    @property
    def settings(self) -> Settings:
        """Everything that changes the scores. A calibration holds only for equal settings."""

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        """Return candidates, weak ones too. `earlier` has those of the detectors listed before."""


def digest(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()
