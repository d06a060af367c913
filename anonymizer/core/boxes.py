"""Scored boxes and their geometry.

A box is `x1, y1, x2, y2` in pixels of the upright picture, where pixel `(0, 0)` spans 0 to 1.
Boxes may reach outside the picture.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pixels = NDArray[np.uint8]

EVERYWHERE: Floats = np.array([-np.inf, -np.inf, np.inf, np.inf])


@dataclass(frozen=True)
class Boxes:
    """Parallel arrays: `xyxy` is `(n, 4)` and `scores` is `(n,)`. Higher scores mean a face."""

    xyxy: Floats
    scores: Floats

    @classmethod
    def of(cls, xyxy: ArrayLike = (), scores: ArrayLike = ()) -> Self:
        return cls(
            np.asarray(xyxy, np.float32).reshape(-1, 4), np.asarray(scores, np.float32).ravel()
        )

    @classmethod
    def join(cls, parts: Iterable[Boxes]) -> Self:
        parts = [cls.of(), *parts]
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Boxes:
        return Boxes(self.xyxy[chosen], self.scores[chosen])

    def scaled(self, factor: float) -> Boxes:
        return Boxes(self.xyxy * np.float32(factor), self.scores)

    def moved(self, shifts: Floats) -> Boxes:
        return Boxes(self.xyxy + np.tile(shifts, 2), self.scores)

    def strongest(self, overlap: float) -> Boxes:
        return self[suppress(self.xyxy, self.scores, overlap)]


def suppress(xyxy: Floats, scores: Floats, overlap: float) -> Indices:
    """Best first, every box but those whose IoU with a better one that is kept tops `overlap`."""
    xywh = np.hstack([xyxy[:, :2], extents(xyxy)])
    positive = scores - scores.min(initial=0) + 1  # OpenCV drops the rest.
    kept = cv2.dnn.NMSBoxes(xywh.astype(float), positive, 0, overlap)  # type: ignore[arg-type]
    return np.asarray(kept, np.intp)


def centres(xyxy: Floats) -> Floats:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def extents(xyxy: Floats) -> Floats:
    """Widths and heights."""
    return xyxy[..., 2:] - xyxy[..., :2]


def areas(xyxy: Floats) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def sizes(xyxy: Floats) -> Floats:
    """The longer side: a face's height, whichever way up it is."""
    return np.maximum(xyxy[..., 2] - xyxy[..., 0], xyxy[..., 3] - xyxy[..., 1])


def around(centre: Floats, extent: Floats) -> Floats:
    return np.concatenate([centre - extent / 2, centre + extent / 2], axis=-1)


def enclosing(xyxy: Floats) -> Floats:
    """The smallest boxes around all those along the first axis."""
    return np.concatenate([xyxy[..., :2].min(axis=0), xyxy[..., 2:].max(axis=0)], axis=-1)


def from_xywh(xywh: ArrayLike) -> Floats:
    corner, extent = np.hsplit(np.asarray(xywh, np.float32).reshape(-1, 4), 2)
    return np.hstack([corner, corner + extent])


def intersection(first: Floats, second: Floats) -> Floats:
    """The area that boxes share, element by element."""
    low = np.maximum(first[..., :2], second[..., :2])
    extent = np.maximum(np.minimum(first[..., 2:], second[..., 2:]) - low, 0)
    shared: Floats = extent[..., 0] * extent[..., 1]
    return shared


def paired_iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union, element by element."""
    shared = intersection(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union of each pair, `(len(first), len(second))`."""
    return paired_iou(first[:, None], second)


def holds(xyxy: Floats | Indices, points: Floats) -> Flags:
    """Whether boxes hold points, element by element."""
    return np.asarray(((xyxy[..., :2] <= points) & (points < xyxy[..., 2:])).all(axis=-1))


def ellipse_reach(xyxy: Floats, points: Floats) -> Floats:
    """How far points are from the centres of their boxes' ellipses, whose rims are at 1."""
    return np.asarray(np.hypot(*(2 * (points - centres(xyxy)) / extents(xyxy)).T))


def containing(points: Floats, xyxy: Floats) -> tuple[Indices, Indices]:
    """Indices of every point and box such that the box holds the point.

    Sweeps along x, so that a stadium's worth of faces does not cost their number squared.
    """
    order = np.argsort(points[:, 0])
    first, end = np.searchsorted(points[order, 0], xyxy[:, ::2].T)
    counts = np.maximum(end - first, 0)
    box = np.repeat(np.arange(len(xyxy)), counts)
    point = order[np.arange(len(box)) + np.repeat(first - counts.cumsum() + counts, counts)]
    y = points[point, 1]
    inside = (xyxy[box, 1] <= y) & (y < xyxy[box, 3])
    return point[inside], box[inside]


def merge(boxes: Boxes, votes: Floats, overlap: float, agreement: float) -> tuple[Floats, Floats]:
    """For each of the strongest boxes, the mean by `votes` of those that agree, and their votes."""
    leads = boxes.strongest(overlap).xyxy
    lead, box = containing(centres(leads), boxes.xyxy)
    counted = votes[box] * (paired_iou(leads[lead], boxes.xyxy[box]) > agreement)
    sums = np.zeros((len(leads), 4))
    np.add.at(sums, lead, counted[:, None] * boxes.xyxy[box])
    support = np.bincount(lead, counted, len(leads)).astype(float)
    return sums / support[:, None], support
