"""Readers of labelled photos."""

from collections.abc import Sequence
from pathlib import Path

from anonymizer.errors import InputError
from anonymizer.media.formats import suffix_of
from calibration.datasets.boxes_csv import read_boxes_csv
from calibration.datasets.coco import read_coco
from calibration.datasets.listings import read_fddb, read_wider
from calibration.datasets.photo import LabelledPhoto
from calibration.datasets.yolo import read_yolo


def is_fddb(path: Path) -> bool:
    return (path / "FDDB-folds").is_dir()


def read_dataset(
    path: Path, folds: Sequence[int], images: Path | None = None, category: str | None = None
) -> list[LabelledPhoto]:
    """Tell the layout from the path. `folds` applies to FDDB, and `category` to COCO and YOLO."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_fddb(path):
        photos = read_fddb(path, folds)
    elif path.is_dir() and not any(path.glob("*bbx_gt.txt")):
        photos = read_yolo(path, category)
    else:
        listing = min(path.glob("*bbx_gt.txt")) if path.is_dir() else path
        photos = _read_file(listing, images or listing.parent, category)
        if not images and photos and not photos[0].path.exists():
            photos = _read_file(listing, listing.parent / "images", category)
    if missing := next((photo.path for photo in photos if not photo.path.is_file()), None):
        raise InputError(f"{path}: it labels {missing}, which is missing; see --images")
    if not any(len(photo.ellipses) for photo in photos):
        raise InputError(f"{path}: it labels no faces")
    return photos


def _read_file(listing: Path, images: Path, category: str | None) -> list[LabelledPhoto]:
    if suffix_of(listing) == ".json":
        return read_coco(listing, images, category)
    if listing.name.casefold().endswith("bbx_gt.txt"):
        return read_wider(listing, images)
    return read_boxes_csv(listing, images)
