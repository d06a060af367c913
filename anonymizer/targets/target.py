"""All that sets one kind of thing to hide apart from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from anonymizer.core.boxes import Floats, sizes
from anonymizer.core.masks import Shape
from anonymizer.core.regions import Kind, Moment


@dataclass(frozen=True)
class Stakes:
    """What the cost ratio is multiplied by, at each of `sizes_px`."""

    sizes_px: Sequence[float]
    in_photos: Sequence[float]
    in_video: Sequence[float]

    def logs(self, xyxy: Floats, *, still: bool) -> Floats:
        stakes = self.in_photos if still else self.in_video
        return np.interp(np.log(sizes(xyxy)), np.log(self.sizes_px), np.log(stakes))


@dataclass(frozen=True)
class Target:
    """`detectors` is a preset, or None for those that the user chose.

    `calibrations` names the shipped ones, of which the first that holds is used. `outline` takes
    boxes and their staked evidence, and gives the boxes that `shape` must fill to hide them.
    """

    name: str
    kind: Kind
    detectors: str | None
    calibrations: Sequence[str]
    stakes: Stakes
    shape: Shape
    outline: Callable[[Floats, Floats, Moment], Floats]
