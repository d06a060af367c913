"""The training photos, decoded once into a memory-mapped file of image pyramids.

python -m models.corpus IMAGES LABELS FDDB TEACHERS TARGET
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.typing import NDArray
from tqdm import tqdm

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents, sizes
from anonymizer.core.picture import Picture
from calibration.datasets.listings import read_fddb
from models.teachers import Teachers

LEVELS = 5
FDDB_TRAINING_FOLDS = range(1, 8)
LONGEST_SIDE = 512  # Of photos outside WIDER FACE, which have few small faces.
SMALLEST_FACE_PX = 10
ENOUGH_FACE_PX = 64  # No network sees a face much larger than this, so store no more.


@dataclass(frozen=True)
class Photo:
    """`xyxy` is in pixels of `levels[0]`. Boxes marked `ignored` are neither face nor ground."""

    collection: str
    levels: list[Pixels]
    xyxy: Floats
    ignored: NDArray[np.bool_]

    @property
    def size(self) -> Floats:
        """Width and height."""
        return np.array(self.levels[0].shape[1::-1], float)

    @property
    def faces(self) -> Floats:
        """Those worth building a sample around."""
        return self.xyxy[~self.ignored & (sizes(self.xyxy) >= SMALLEST_FACE_PX)]


def load(folder: Path) -> list[Photo]:
    pixels = np.asarray(np.memmap(folder / "pixels.bin", np.uint8, "r"))
    return [
        Photo(
            entry["collection"],
            [pixels[at : at + h * w * 3].reshape(h, w, 3) for at, h, w in entry["levels"]],
            np.array(entry["xyxy"], np.float32).reshape(-1, 4),
            np.array(entry["ignored"], bool),
        )
        for entry in json.loads((folder / "index.json").read_text())
    ]


def _labelled(
    images: Path, labels: Path, fddb: Path
) -> Iterator[tuple[str, Path, Floats, NDArray[np.bool_]]]:
    known = json.loads(labels.read_text())
    for path in sorted(path for path in images.rglob("*") if path.is_file()):
        name = path.relative_to(images)
        entry = known.get(name.as_posix(), {"boxes": []})
        xyxy = np.array(entry["boxes"], np.float32).reshape(-1, 4)
        yield name.parts[0], path, xyxy, np.array(entry.get("invalid", [0] * len(xyxy)), bool)
    for photo in read_fddb(fddb, FDDB_TRAINING_FOLDS):
        # FDDB's ellipses take in the crown of the head.
        centre, extent = centres(photo.xyxy), extents(photo.xyxy)
        xyxy = around(centre + extent * (0, 0.06), extent * (0.92, 0.84))
        yield "fddb", photo.path, xyxy, photo.doubtful


def pack(images: Path, labels: Path, fddb: Path, teachers: Path, target: Path) -> None:
    """Decode and relabel the training photos into TARGET (about 12 GB)."""
    tutors = Teachers(teachers)
    target.mkdir(parents=True, exist_ok=True)
    index = []
    with (target / "pixels.bin").open("wb") as file:
        for collection, path, xyxy, ignored in tqdm(list(_labelled(images, labels, fddb))):
            rgb = np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))
            drawn = (extents(xyxy) > 0).all(axis=1)
            xyxy, ignored = xyxy[drawn], ignored[drawn]
            if collection == "wider":
                scale = np.clip(ENOUGH_FACE_PX / sizes(xyxy).min(initial=1e4), 0.5, 1)
            else:
                scale = min(1, LONGEST_SIDE / max(rgb.shape))
            rgb = np.asarray(
                cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            )
            xyxy = xyxy * scale
            if collection != "wider":
                xyxy, ignored = tutors.revise(rgb, xyxy)
            picture, levels = Picture(rgb), []
            for level in map(picture.halved, range(LEVELS)):
                levels.append((file.tell(), *level.shape[:2]))
                file.write(level.tobytes())
            boxes = {"xyxy": xyxy.round(1).tolist(), "ignored": ignored.tolist()}
            index.append({"collection": collection, "levels": levels, **boxes})
    (target / "index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    typer.run(pack)
