"""How much more or less than the cost ratio a miss costs, by the size of what is missed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from anonymizer.core.boxes import Floats, sizes


@dataclass(frozen=True)
class Stakes:
    """What the cost ratio is multiplied by, at each of `sizes_px`."""

    sizes_px: Sequence[float]
    in_photos: Sequence[float]
    in_video: Sequence[float]

    def logs(self, xyxy: Floats, *, still: bool) -> Floats:
        stakes = self.in_photos if still else self.in_video
        return np.interp(np.log(sizes(xyxy)), np.log(self.sizes_px), np.log(stakes))


# Joint weights with no covariances are from release 0.2. They keep its stakes, and so cover what
# they covered then, whatever the stakes of later networks are.
RELEASED_STAKES = Stakes(
    sizes_px=(12, 19, 32, 64, 160, 400),
    in_photos=(1, 10, 20, 10.5, 2.5, 1),
    in_video=(1, 4, 11, 12, 7, 3),
)
