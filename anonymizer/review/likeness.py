"""How alike two persons look, by the colours of their hair, face and clothes.

It only sorts the cards that an operator is offered. Nothing that it computes is stored.
"""

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels

REACH, SIDE_PX = 4, 64  # A view is this many faces wide, around the face.
LIKELY = 0.6
# Rows and columns of a view, whose face is at 24 to 40 in both, and the weight of each part.
PARTS = (
    (np.s_[20:27, 26:38], 0.25),
    (np.s_[28:39, 27:37], 0.25),
    (np.s_[45:64, 20:44], 0.5),
)
BINS, RANGES = (8, 12, 12), (0, 256, 80, 176, 80, 176)


def colours(view: Pixels) -> Floats:
    """A histogram for each part; all zero for a part beyond the picture."""
    lab = cv2.cvtColor(view, cv2.COLOR_RGB2Lab)
    lab[..., 1:] = lab[..., 1:].clip(RANGES[2], RANGES[3] - 1)
    inside = view.any(axis=2).astype(np.uint8)
    counts = [cv2.calcHist([lab[part]], [0, 1, 2], inside[part], BINS, RANGES) for part, _ in PARTS]
    softened = np.reshape(counts, (len(PARTS), *BINS))
    for axis in (1, 2, 3):  # A colour near a bin's edge falls on either side by chance.
        softened = 4 * softened + np.roll(softened, 1, axis) + np.roll(softened, -1, axis)
    flat = softened.reshape(len(PARTS), -1)
    return np.sqrt(flat / np.maximum(flat.sum(axis=1, keepdims=True), 1e-9))


def likeness(first: Floats, second: Floats) -> float:
    """From 0 to 1: the Bhattacharyya coefficient, over the parts that both show."""
    weights = np.array([weight for _, weight in PARTS]) * first.any(axis=1) * second.any(axis=1)
    return float((first * second).sum(axis=1) @ weights / max(weights.sum(), 1e-9))
