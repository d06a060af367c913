"""The project's own networks: how they are loaded, and the two scanners."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import ClassVar

import cv2
import numpy as np

from anonymizer.analysis.detectors import coding
from anonymizer.analysis.detectors.base import PACKAGE_DATA, Detector, Signature, digest
from anonymizer.analysis.detectors.coding import CELL_PX
from anonymizer.analysis.detectors.runtime import Network
from anonymizer.core.boxes import Boxes, Indices, holds, merge, sizes
from anonymizer.core.picture import Picture, pad_to_multiple

OVERLAP = 0.4
TILE_PX, TILE_MARGIN_PX = 2048, 32  # Tiles bound the memory that a huge picture takes.
GRID_PX = 2 * CELL_PX  # The scanners' coarsest stride.
SMALLEST_REDUCED_PX, LARGEST_FACE_PX = 14, 90  # That a scanner finds on one pyramid level.
SHARPNESS = 1.5  # Focal loss flattens the scanners' logits by about this much.


class Bundled(Detector):
    floor: float
    thresholds: ClassVar[Signature] = {}
    """Any others that change its scores."""
    reentrant = True
    rest_s = 0.09  # Every third frame at 24 to 30 a second.

    def __init__(self, device: str = "auto") -> None:
        path = PACKAGE_DATA / f"{self.name}.onnx"
        self.settings = {
            "weights": digest(path.read_bytes()),
            "floor": self.floor,
            **self.thresholds,
        }
        self._network = Network(path, device)
        self.device = self._network.device


class _Scanner(Bundled):
    def scan(self, picture: Picture, halvings: int = 0) -> Boxes:
        """The peaks of the face map of one pyramid level, in that level's pixels."""
        rgb, parts = picture.halved(halvings), []
        for tile in _tiles(*rgb.shape[1::-1]):
            (x, y), (right, bottom) = (tile[:2] - TILE_MARGIN_PX).clip(0), tile[2:] + TILE_MARGIN_PX
            maps = self._network(pad_to_multiple(rgb[y:bottom, x:right], GRID_PX)[None])[0]
            logits = maps[0]
            peaks = (logits > self.floor) & (logits >= cv2.dilate(logits, _NEIGHBOURS))
            rows, columns = np.divmod(np.flatnonzero(peaks), logits.shape[1])
            anchors = (np.column_stack([columns, rows]) + 0.5) * CELL_PX + (x, y)
            xyxy = coding.decode(maps[1:, rows, columns].T, anchors)
            parts.append(Boxes.of(xyxy, logits[rows, columns])[holds(tile, anchors)])
        return Boxes.join(parts)


def _tiles(width: int, height: int) -> Iterator[Indices]:
    for corner in product(range(0, width, TILE_PX), range(0, height, TILE_PX)):
        yield np.concatenate([corner, np.add(corner, TILE_PX)])


_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Fine(_Scanner):
    """A thin network at full resolution, for small faces."""

    name, floor = "fine", -1.2
    heeds_closely = False

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        return self.scan(picture).strongest(OVERLAP)


class Coarse(_Scanner):
    """A wider network on reductions of the picture, up to faces larger than the frame."""

    name, floor = "coarse", -1.4

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        scans = []
        for halvings in self._halvings(picture):
            scan = self.scan(picture, halvings)
            if halvings:  # A face too small for its level is drawn too large; another level has it.
                scan = scan[sizes(scan.xyxy) > SMALLEST_REDUCED_PX]
            scans.append(scan.scaled(2**halvings))
        found = Boxes.join(scans)
        # A real face shows on neighbouring levels too, so their scores add up as odds do.
        baseline = 0.8 * math.exp(SHARPNESS * self.floor)
        xyxy, support = merge(found, np.exp(SHARPNESS * found.scores) - baseline, OVERLAP, OVERLAP)
        return Boxes.of(xyxy, np.log(support + baseline) / SHARPNESS)

    def _halvings(self, picture: Picture) -> Iterator[int]:
        largest = 1.5 * min(picture.width, picture.height)
        last = max(math.ceil(math.log2(largest / LARGEST_FACE_PX)), 1)
        yield from range(0 if picture.closely else 1, last + 1)
