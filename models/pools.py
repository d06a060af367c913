"""What training samples are built around: true faces, and the detectors' own mistakes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, sizes
from models.corpus import Photo

COLLECTION_WEIGHTS = {"wider": 1.0, "fddb": 0.6, "mafa": 0.35, "roboflow": 0.35}
MISTAKES, DIFFICULTIES = "mistakes.npy", "difficulties.npy"  # What `models.mine` adds to a corpus.


class Pool:
    """Boxes to draw by weight. `rows` are `photo, x1, y1, x2, y2`."""

    def __init__(self, photos: Sequence[Photo], rows: Floats, weights: Floats) -> None:
        self._photos, self._rows = photos, rows
        self._chances = weights.cumsum() / weights.sum()

    def draw(self, rng: Generator) -> tuple[Photo, Floats]:
        row = self._rows[np.searchsorted(self._chances[:-1], rng.random())]
        return self._photos[int(row[0])], row[1:]


def faces(photos: Sequence[Photo], folder: Path) -> Pool:
    """Crowds are kept from swamping the rest, and faces found hard so far come up more often."""
    rows, weights = [], []
    for number, photo in enumerate(photos):
        xyxy = photo.faces
        rows.append(np.insert(xyxy, 0, number, axis=1))
        share = COLLECTION_WEIGHTS.get(photo.collection, 0) / max(len(xyxy), 1) ** 0.35
        weights.append(share * np.minimum(sizes(xyxy) / 24, 1) ** 2)
    difficulty = np.load(folder / DIFFICULTIES) if (folder / DIFFICULTIES).exists() else 1
    return Pool(photos, np.vstack(rows), np.concatenate(weights) * difficulty)


def mistakes(photos: Sequence[Photo], folder: Path) -> Pool | None:
    """The surer and the larger, the more often. There are none before the first mining."""
    if not (folder / MISTAKES).exists():
        return None
    rows, logits = np.hsplit(np.load(folder / MISTAKES), [5])
    weights = np.exp(0.7 * logits[:, 0].clip(-5.5, -1)) * sizes(rows[:, 1:]) ** 0.5
    return Pool(photos, rows, weights)
