"""Training batches: pictures, and for each prediction what it should have been.

Targets have seven channels: how much of a face is centred here, that label's weight, the box's
weight, and the four numbers of `anonymizer.analysis.detectors.coding`.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from anonymizer.analysis.detectors import coding
from anonymizer.analysis.detectors.coding import CELL_PX, CROP_CONTEXT, CROP_PX
from anonymizer.core.boxes import Floats, Pixels, areas, centres, extents, iou, sizes
from models import augment
from models.corpus import Photo
from models.pools import Pool

Batch = tuple[Pixels, Floats]

TILE_PX = 128
SCANNED_PX = (7.5, 100)  # Faces outside these sizes are another pyramid level's job.
LEAST_VISIBLE, ABSTRACT_SHARE, CUT_SHARE = 0.25, 0.1, 0.12
GROUND = np.array([0, 1, 0, 0, 0, 0, 0], np.float32)


class ScannerSamples:
    """Mosaics of four tiles, so that most cells are far from padding and seams cut faces."""

    MOSAICS, FACE_SHARE, MISTAKE_SHARE = 12, 0.72, 0.2

    def __init__(
        self,
        photos: Sequence[Photo],
        faces: Pool,
        mistakes: Pool | None,
        face_px: tuple[float, float],
    ) -> None:
        self._photos, self._faces, self._mistakes, self._face_px = photos, faces, mistakes, face_px
        steps = (np.arange(TILE_PX // CELL_PX) + 0.5) * CELL_PX
        self._cells = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)

    def batch(self, rng: Generator) -> Batch:
        pixels, targets = zip(*(self._tile(rng) for _ in range(4 * self.MOSAICS)), strict=True)
        return _mosaics(np.stack(pixels)), _mosaics(np.stack(targets))

    def _tile(self, rng: Generator) -> Batch:
        cells = TILE_PX // CELL_PX
        if rng.random() < ABSTRACT_SHARE:
            return augment.abstract(TILE_PX, rng), np.tile(GROUND, (cells, cells, 1))
        photo, centre, zoom = self._framing(rng)
        pixels, xyxy = augment.view(photo, centre, zoom, augment.roll_degrees(rng), TILE_PX, rng)
        seen = areas(xyxy.clip(0, TILE_PX)) > 0
        xyxy, ignored = xyxy[seen], photo.ignored[seen]
        if len(xyxy) and rng.random() < 0.08 and sizes(xyxy[0]) > 20:
            augment.occlude(pixels, xyxy[0], rng)
        if not len(xyxy) and rng.random() < 0.2:
            augment.lettering(pixels, rng)
        return augment.spoil(pixels, rng), self._targets(xyxy, ignored).reshape(cells, cells, -1)

    def _framing(self, rng: Generator) -> tuple[Photo, Floats, float]:
        """A photo, the tile's centre in it, and the zoom."""
        kind = rng.random()
        pool = self._faces if kind < self.FACE_SHARE else self._mistakes
        if pool is None or kind > self.FACE_SHARE + self.MISTAKE_SHARE:
            photo = self._photos[rng.integers(len(self._photos))]
            zoom = math.exp(rng.uniform(math.log(min(TILE_PX / photo.size.max(), 1)), 0.3))
            return photo, _within(photo, rng.random(2) * photo.size, zoom), zoom
        photo, box = pool.draw(rng)
        zoom = math.exp(rng.uniform(*np.log(self._face_px))) / sizes(box)
        filling = min(0.8 * TILE_PX / photo.size.max(), self._face_px[1] / sizes(box))
        zoom = min(max(zoom, filling), rng.uniform(1.1, 2.2))
        centre = centres(box) + rng.uniform(-0.38, 0.38, 2) * TILE_PX / zoom
        if rng.random() < 0.8:
            centre = _within(photo, centre, zoom)
        if rng.random() < CUT_SHARE:
            axis, to_edge = (
                rng.integers(2),
                TILE_PX / 2 / zoom + rng.uniform(-0.25, 0.15) * sizes(box),
            )
            inwards = np.sign(photo.size / 2 - centres(box))[axis]
            centre[axis] = centres(box)[axis] + inwards * to_edge
        return photo, centre, zoom

    def _targets(self, xyxy: Floats, ignored: np.ndarray) -> Floats:
        targets = np.tile(GROUND, (len(self._cells), 1))
        if not len(xyxy):
            return targets
        visible, size = xyxy.clip(0, TILE_PX), sizes(xyxy)
        ignored = ignored | (size < SCANNED_PX[0]) | (size > SCANNED_PX[1])
        ignored |= areas(visible) < LEAST_VISIBLE * areas(xyxy)
        spread = np.maximum(0.15 * extents(visible), 3.5)
        distance = (((self._cells[:, None] - centres(visible)) / spread) ** 2).sum(axis=-1)
        heat = np.exp((distance.min(axis=0) - distance) / 2)  # 1 in each face's nearest cell.
        targets[:, 1] = heat[:, ignored].max(axis=1, initial=0) < 0.05
        heat[:, ignored] = 0
        owner, targets[:, 0] = heat.argmax(axis=1), heat.max(axis=1)
        near = targets[:, 0] > 0.2
        # A face too small to recognise matters less, and a large one no more than its due.
        weight = (np.minimum(size / 16, 1) ** 2)[owner[near]]
        targets[near, 1] = weight
        targets[near, 2] = weight * targets[near, 0] / heat.sum(axis=0)[owner[near]]
        targets[near, 3:] = coding.encode(xyxy[owner[near]], self._cells[near])
        return targets


def _within(photo: Photo, centre: Floats, zoom: float) -> Floats:
    """The nearest centre at which a tile wastes the least on what lies outside the photo."""
    slack = np.abs(photo.size - TILE_PX / zoom) / 2
    return np.clip(centre, photo.size / 2 - slack, photo.size / 2 + slack)


def _mosaics(tiles: np.ndarray) -> np.ndarray:
    _, side, _, channels = tiles.shape
    grid = tiles.reshape(-1, 2, 2, side, side, channels).swapaxes(2, 3)
    return grid.reshape(-1, 2 * side, 2 * side, channels)


class SecondLookSamples:
    """Crops around true faces, loosely framed, and around the scanners' own mistakes."""

    CROPS, FACE_SHARE = 128, 0.42
    FACE_IOU, GROUND_IOU = 0.33, 0.15

    def __init__(self, faces: Pool, mistakes: Pool) -> None:
        self._faces, self._mistakes = faces, mistakes

    def batch(self, rng: Generator) -> Batch:
        pixels, targets = zip(*(self._crop(rng) for _ in range(self.CROPS)), strict=True)
        return np.stack(pixels), np.stack(targets)[:, None, None]

    def _crop(self, rng: Generator) -> Batch:
        if rng.random() < ABSTRACT_SHARE:
            return augment.abstract(CROP_PX, rng), GROUND
        photo, box = (self._faces if rng.random() < self.FACE_SHARE else self._mistakes).draw(rng)
        size = sizes(box) * math.exp(rng.normal(0, 0.14))
        centre = centres(box) + rng.normal(0, 0.08, 2) * size
        zoom = CROP_PX / (CROP_CONTEXT * size)
        pixels, xyxy = augment.view(photo, centre, zoom, augment.roll_degrees(rng), CROP_PX, rng)
        candidate = CROP_PX / 2 + np.array([-0.85, -1, 0.85, 1]) * CROP_PX / CROP_CONTEXT / 2
        if rng.random() < 0.08:
            augment.occlude(pixels, candidate, rng)
        elif rng.random() < CUT_SHARE:
            _cut_by_edge(pixels, rng)
        target = GROUND.copy()
        overlaps = iou(candidate[None], xyxy)[0]
        if overlaps.max(initial=0) > self.GROUND_IOU:
            best = overlaps.argmax()
            usable = overlaps[best] > self.FACE_IOU and not photo.ignored[best]
            target[:3] = usable
            target[3:] = coding.encode(xyxy[best], np.full(2, CROP_PX / 2))
        elif rng.random() < 0.03:
            augment.lettering(pixels, rng)
        return augment.spoil(pixels, rng), target


def _cut_by_edge(pixels: Pixels, rng: Generator) -> None:
    np.rot90(pixels, int(rng.integers(4)))[: int(rng.uniform(0.2, 0.54) * CROP_PX)] = 0
