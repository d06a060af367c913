"""Adds a collection of photos or clips to the bank.

python -m models.gather KIND TARGET.npy PATH... [--labels LABELS --root IMAGES]
"""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from anonymizer.analysis.detectors.bundled import OVERLAP, Coarse, Fine
from anonymizer.analysis.detectors.looks import SecondLook
from anonymizer.core.boxes import (
    Boxes,
    Floats,
    Pixels,
    areas,
    centres,
    extents,
    intersection,
    iou,
    sizes,
)
from anonymizer.core.picture import Picture
from models import bank

SMALLEST_PX, LEAST_VERDICT, LONGEST_SIDE_PX = 13, -4.5, 1280
FACE_IOU, GROUND_IOU = 0.35, 0.12
MOST_FACES, MOST_OTHERS = 24, 40  # Of one picture; the hardest are kept.
MOST_FRAMES, FRAMES_APART = 50, 6
CLIPS, PHOTOS = {".mp4", ".mkv", ".avi", ".mov", ".webm"}, {".jpg", ".jpeg", ".png"}


class Kind(StrEnum):
    """What is known of a collection's pictures."""

    EVERY_FACE = "every-face"  # Boxes are all the faces, drawn as in WIDER FACE.
    SOME_FACES = "some-faces"
    PEOPLE = "people"  # Boxes are heads or whole people, so no face is outside them.
    ONE_FACE = "one-face"
    NO_FACE = "no-face"
    NOTHING = "nothing"


def labels_of(kind: Kind, found: Boxes, boxes: Floats) -> Floats:
    """1 for a face, 0 for none, and NaN where a teacher must say."""
    if kind is Kind.ONE_FACE:
        boxes = found.xyxy[np.argsort(-found.scores)[:1]]
    overlap = iou(found.xyxy, boxes).max(axis=1, initial=0)
    labels = np.full(len(found), np.nan)
    if kind is Kind.PEOPLE:
        shared = intersection(found.xyxy[:, None], boxes).max(axis=1, initial=0)
        labels[shared < 0.2 * areas(found.xyxy)] = 0
    elif kind is not Kind.NOTHING:
        labels[overlap > FACE_IOU] = 1
        labels[overlap < GROUND_IOU] = np.nan if kind is Kind.SOME_FACES else 0
    return labels


class Gatherer:
    def __init__(self, kind: Kind) -> None:
        self._kind, self._scanners, self._second_look = kind, (Fine(), Coarse()), SecondLook()

    def entries(self, rgb: Pixels, boxes: Floats) -> tuple[np.ndarray, list[bytes]]:
        picture = Picture(rgb, closely=False)
        proposed = Boxes.join(one.detect(picture, {}) for one in self._scanners).strongest(OVERLAP)
        proposed = proposed[sizes(proposed.xyxy) >= SMALLEST_PX][:200]
        found = self._second_look.judge(picture, proposed.xyxy)
        rows = np.zeros(len(found), bank.ROW)
        rows["size_px"], rows["scan"] = sizes(found.xyxy), proposed.scores
        rows["verdict"], rows["label"] = found.scores, labels_of(self._kind, found, boxes)
        rows["face"] = np.nan
        is_face, is_usable = rows["label"] == 1, found.scores > LEAST_VERDICT
        if self._kind is Kind.EVERY_FACE and is_face.any():
            drawn = boxes[iou(found.xyxy, boxes).argmax(axis=1)] - np.tile(centres(found.xyxy), 2)
            rows["face"][is_face] = (drawn / rows["size_px"][:, None])[is_face]
            is_usable &= ~np.isnan(rows["label"])
        order = np.argsort(found.scores)
        faces, others = order[is_face[order]], order[(is_usable & ~is_face)[order]]
        kept = np.concatenate([faces[:MOST_FACES], others[-MOST_OTHERS:]])
        return rows[kept], [bank.patch_of(picture, box) for box in found.xyxy[kept]]


def _frames(path: Path, rng: Generator) -> Iterator[Pixels]:
    """Each is turned and zoomed a little, so that a still scene keeps giving new candidates."""
    clip = cv2.VideoCapture(str(path))
    apart = int(np.clip(clip.get(cv2.CAP_PROP_FRAME_COUNT) // MOST_FRAMES, FRAMES_APART, 15))
    for _ in range(MOST_FRAMES):
        if not all(clip.grab() for _ in range(apart)):
            return
        rgb = cv2.cvtColor(clip.retrieve()[1], cv2.COLOR_BGR2RGB)
        zoom = min(LONGEST_SIDE_PX / max(rgb.shape), 1.5) * rng.uniform(0.7, 1)
        rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom)
        size = rgb.shape[1::-1]
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.normal(0, 6), 1.1)
        yield np.asarray(cv2.warpAffine(rgb[:, :: rng.choice((1, -1))], turn, size))


def _pictures(paths: Sequence[Path], boxes: dict[Path, Floats]) -> Iterator[tuple[Pixels, Floats]]:
    rng, none = np.random.default_rng(0), np.zeros((0, 4))
    for path in (file for one in paths for file in sorted([one, *one.rglob("*")])):
        if path.suffix.lower() in CLIPS:
            yield from ((frame, none) for frame in _frames(path, rng))
        elif path.suffix.lower() in PHOTOS:
            rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            if rgb is None:
                continue
            # Not at the scale on which the second look was taught its mistakes.
            zoom = min(LONGEST_SIDE_PX / max(rgb.shape), 1) * rng.uniform(0.85, 1)
            xyxy = boxes.get(path, none) * zoom
            rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom)
            yield np.asarray(rgb), xyxy[(extents(xyxy) > 0).all(axis=1)]


def gather(
    kind: Kind, target: Path, paths: list[Path], labels: Path | None = None, root: Path = Path()
) -> None:
    """Bank the candidates in PATHS. --labels maps paths under --root to their `boxes`."""
    known = json.loads(labels.read_text()) if labels else {}
    boxes = {root / name: np.reshape(entry["boxes"], (-1, 4)) for name, entry in known.items()}
    gatherer = Gatherer(kind)
    bank.save(target, (gatherer.entries(*picture) for picture in _pictures(paths, boxes)))


if __name__ == "__main__":
    typer.run(gather)
