"""Packs the training photos and frames, each no larger than the networks can use.

python -m models.corpus photos FOLDER TARGET [--labels LABELS.json]
python -m models.corpus fddb FOLDER TARGET
python -m models.corpus clips TARGET CLIP... [--faceless]
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents, sizes
from calibration.datasets.listings import read_fddb
from models import shards
from models.shards import Entry, Mark

FDDB_TRAINING_FOLDS = range(1, 8)
QUALITY = 72
# A picture is reduced until its smallest label is this large, within the limits below.
ENOUGH_PX, LEAST_LONG_SIDE_PX, MOST_LONG_SIDE_PX = 56, 256, 1600
LEAST_WIDER_SCALE = 0.55
UNLABELLED_SIDE_PX = {"camvid": 480, "coco-persons": 512, "scut-heads": 720, "clips": 800}
OTHER_SIDE_PX = 448
MOST_PHOTOS = {"scut-heads": 1100, "plates-vietnam-moto": 500, "plates-egypt": 1000}
FRAMES_PER_CLIP, LEAST_FRAMES_APART = 36, 5
STREET_EVENTS = re.compile("car|traffic|parade|rescue|riot|raid|street|march|funeral", re.I)
NO_LABELS = np.zeros((0, 5))

app = typer.Typer(add_completion=False)


@app.command()
def photos(folder: Path, target: Path, labels: Path | None = None) -> None:
    """Each folder in FOLDER is a collection. --labels maps paths in FOLDER to their `boxes`."""
    known = json.loads(labels.read_text()) if labels else {}

    def entries(paths: list[Path]) -> Iterator[Entry]:
        for path in paths:
            name = path.relative_to(folder)
            if (rgb := cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) is not None:
                yield _entry(_collection(name), rgb, _marked(known.get(name.as_posix())))

    for collection in sorted(folder.iterdir()):
        paths = sorted(path for path in collection.rglob("*") if path.is_file())
        count = min(MOST_PHOTOS.get(collection.name, len(paths)), len(paths))
        spread = [paths[at] for at in np.linspace(0, len(paths) - 1, count).astype(int)]
        shards.write(entries(spread), target, collection.name)


@app.command()
def fddb(folder: Path, target: Path) -> None:
    def entries() -> Iterator[Entry]:
        for photo in read_fddb(folder, FDDB_TRAINING_FOLDS):
            # Its ellipses take in the crown of the head.
            centre, extent = centres(photo.xyxy), extents(photo.xyxy)
            xyxy = around(centre + extent * (0, 0.06), extent * (0.92, 0.84))
            rgb = cv2.imread(str(photo.path), cv2.IMREAD_COLOR_RGB)
            yield _entry("fddb", rgb, _marked({"boxes": xyxy}))

    shards.write(entries(), target, "fddb")


@app.command()
def clips(target: Path, paths: list[Path], faceless: bool = False) -> None:
    """Frames from all through each clip. --faceless says that none shows a face."""
    collection = "clips-faceless" if faceless else "clips"
    entries = (_entry(collection, rgb, NO_LABELS) for path in paths for rgb in _frames(path))
    shards.write(entries, target, collection)


def _frames(path: Path) -> Iterator[Pixels]:
    clip = cv2.VideoCapture(str(path))
    apart = max(int(clip.get(cv2.CAP_PROP_FRAME_COUNT)) // FRAMES_PER_CLIP, LEAST_FRAMES_APART)
    for _ in range(FRAMES_PER_CLIP):
        if not all(clip.grab() for _ in range(min(apart, 25))):
            return
        yield cv2.cvtColor(clip.retrieve()[1], cv2.COLOR_BGR2RGB)


def _collection(name: Path) -> str:
    """Photos of streets are set apart, since they may show plates that nobody labelled."""
    collection, event, *_ = name.parts
    return "wider-streets" if collection == "wider" and STREET_EVENTS.search(event) else collection


def _marked(label: dict | None) -> Floats:
    xyxy = np.reshape(label["boxes"] if label else [], (-1, 4)).astype(float)
    invalid = (label or {}).get("invalid", np.zeros(len(xyxy)))
    rows = np.column_stack([xyxy, np.where(invalid, Mark.IGNORED, Mark.DRAWN)])
    return rows[(extents(xyxy) > 1).all(axis=1)]


def _entry(collection: str, rgb: Pixels, labels: Floats) -> Entry:
    scale = _scale(collection, max(rgb.shape), labels)
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    options = cv2.IMWRITE_JPEG_QUALITY, QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()
    return Entry(collection, rgb.shape[1::-1], labels * (*[scale] * 4, 1), jpeg)


def _scale(collection: str, long_side: int, labels: Floats) -> float:
    if not len(labels):
        side = UNLABELLED_SIDE_PX.get(collection.removesuffix("-faceless"), OTHER_SIDE_PX)
        return min(side / long_side, 1)
    is_wider = collection.startswith("wider")
    least = LEAST_WIDER_SCALE if is_wider else LEAST_LONG_SIDE_PX / long_side
    wanted = max(ENOUGH_PX / sizes(labels[:, :4]).min(), least)
    return float(min(wanted, 1, MOST_LONG_SIDE_PX / long_side))


if __name__ == "__main__":
    app()
