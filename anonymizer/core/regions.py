"""What analysis hands to rendering, plans and doubts: the things to hide that a frame may show."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.boxes import Flags, Floats
from anonymizer.core.columns import Columns, Integers

HUNDREDTHS = 100


class Kind(IntEnum):
    FACE = 0
    PLATE = 1

    @property
    def noun(self) -> str:
        """As reports, exports and labels call one."""
        return self.name.lower()


@dataclass(frozen=True)
class Moment:
    """A frame's place in its stream. It shows from `time_s` to `until_s`, after the first frame.

    `size` is the width and height as displayed. `shot` counts the scene cuts so far, and each
    `still` picture is a shot of its own.
    """

    size: tuple[int, int]
    frame: int = 0
    time_s: float = 0
    until_s: float = 0
    shot: int = 0
    still: bool = True


@dataclass(frozen=True)
class Regions(Columns):
    """One row per possible face or plate.

    - `xyxy` is the region's own box, in whole displayed pixels.
    - `evidence` is the calibrated log of its odds, and `conflict` is near 1 where detectors clash.
    - `seen` is False where it was carried over from other frames.
    - `track` follows it from frame to frame, and `person` joins the tracks of one person.
    - `takes_stakes` is False where the evidence is decided by the cost ratio alone.
    - `takes_margin` is False where the box is already that of a finished mask.
    """

    xyxy: Integers
    kind: NDArray[np.uint8]
    evidence: Floats
    conflict: Floats
    seen: Flags
    track: Integers
    person: Integers
    takes_stakes: Flags
    takes_margin: Flags
    moment: Moment

    @classmethod
    def of(
        cls,
        moment: Moment,
        xyxy: ArrayLike = (),
        evidence: ArrayLike = 0,
        *,
        kind: ArrayLike = Kind.FACE,
        conflict: ArrayLike = 0,
        seen: ArrayLike = True,
        track: ArrayLike | None = None,
        person: ArrayLike | None = None,
        takes_stakes: ArrayLike = True,
        takes_margin: ArrayLike = True,
    ) -> Self:
        """A single value stands for all rows. Each row is its own track and person unless told.

        Numbers are rounded as a plan stores them, so that a plan repeats a run exactly.
        """
        boxes = np.rint(np.reshape(xyxy, (-1, 4))).astype(np.int32)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
        count = len(boxes)
        tracks = np.full(count, 1 + np.arange(count) if track is None else track, np.int32)
        return cls(
            xyxy=boxes,
            kind=np.full(count, kind, np.uint8),
            evidence=_to_hundredths(np.full(count, evidence, float)),
            conflict=_to_hundredths(np.full(count, conflict, float)),
            seen=np.full(count, seen, bool),
            track=tracks,
            person=np.full(count, tracks if person is None else person, np.int32),
            takes_stakes=np.full(count, takes_stakes, bool),
            takes_margin=np.full(count, takes_margin, bool),
            moment=moment,
        )

    @property
    def is_likely(self) -> Flags:
        """To miss little, much is covered that is probably nothing. The rest count as found."""
        return (self.evidence >= 0) | ~self.takes_stakes

    @property
    def chance(self) -> Floats:
        """That each region is what its kind says."""
        return np.asarray(0.5 + 0.5 * np.tanh(self.evidence / 2))


def _to_hundredths(values: Floats) -> Floats:
    return np.asarray(np.rint(values * HUNDREDTHS) / HUNDREDTHS)
