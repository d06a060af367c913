"""All that a plan holds of one input."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from anonymizer.errors import InputError
from anonymizer.plan.edits import Drawing, Edit, Edits, muted_ranges
from anonymizer.plan.recording import Recording


@dataclass(frozen=True)
class FilePlan:
    """`name` is the input's within its folder, and `targets` names what was searched for."""

    name: str
    sha256: str
    targets: Sequence[str]
    recording: Recording
    edits: Edits = field(default_factory=dict)
    found_by: str = ""
    """JSON that names the detectors and calibrations, for a record of the run."""

    @property
    def muted_s(self) -> list[tuple[float, float]]:
        """When the sound is silent, in seconds after the first frame."""
        return muted_ranges(self.edits)

    def require_valid(self, edits: Iterable[Edit]) -> None:
        """Raise ValueError unless every mask can be painted on a frame that exists."""
        for drawing in (edit for edit in edits if isinstance(edit, Drawing)):
            self.recording.require_paintable(np.array(drawing.boxes))
            if drawing.frames[0] >= len(self.recording):
                raise ValueError(f"a mask lies past the last of its {len(self.recording)} frames")


def fingerprint(source: Path) -> str:
    try:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
