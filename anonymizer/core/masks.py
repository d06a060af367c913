"""What the decision hands to the painter: the shapes to hide on one frame."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.columns import Columns, Integers


class Shape(IntEnum):
    ELLIPSE = 0
    ROUNDED_RECTANGLE = 1
    RECTANGLE = 2


@dataclass(frozen=True)
class Masks(Columns):
    """Each `shape` fills its box `xyxy`, margin included, in whole displayed pixels.

    `key` stays the same from frame to frame, so that a cover can hold still.
    """

    xyxy: Integers
    shape: NDArray[np.uint8]
    key: Integers

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike = (),
        shape: ArrayLike = Shape.ELLIPSE,
        key: ArrayLike | None = None,
    ) -> Self:
        """Boxes are rounded outwards. A single value stands for all the masks."""
        boxes = np.reshape(xyxy, (-1, 4))
        whole = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(np.int32)
        count = len(whole)
        return cls(
            whole,
            np.full(count, shape, np.uint8),
            np.full(count, np.arange(count) if key is None else key, np.int32),
        )
