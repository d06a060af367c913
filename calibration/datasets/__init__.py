"""Readers of labelled photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from anonymizer.core.regions import Kind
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
    path: Path,
    folds: Sequence[int],
    images: Path | None = None,
    category: str | None = None,
    kind: Kind = Kind.FACE,
) -> list[LabelledPhoto]:
    """Tell the layout from the path. `folds` applies to FDDB, and `category` to classes.

    Without a `category`, the class is the one that is named after `kind`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_fddb(path):
        photos = read_fddb(path, folds)
    elif path.is_dir() and not any(path.glob("*bbx_gt.txt")):
        photos = read_yolo(path, category, kind)
    else:
        listing = min(path.glob("*bbx_gt.txt")) if path.is_dir() else path
        photos = _in_playing_order(_read_file(listing, category, kind))
        root = _root(photos[0].path, listing, images) if photos else Path()
        photos = [replace(photo, path=_located(root, photo.path)) for photo in photos]
    if missing := next((photo.path for photo in photos if not photo.path.is_file()), None):
        raise InputError(f"{path}: it labels {missing}, which is missing; see --images")
    if not any(len(photo.ellipses) for photo in photos):
        raise InputError(f"{path}: it labels no {kind.noun}s")
    return photos


def _read_file(listing: Path, category: str | None, kind: Kind) -> list[LabelledPhoto]:
    """Paths are as the file gives them."""
    if suffix_of(listing) == ".json":
        return read_coco(listing, category, kind)
    if listing.name.casefold().endswith("bbx_gt.txt"):
        return read_wider(listing, Path())
    return read_boxes_csv(listing, category, kind)


def _root(name: Path, listing: Path, images: Path | None) -> Path:
    """The folder that names start from. In an export, it is the one that the run was made in."""
    if images:
        inside = images.resolve()
        above = (root for root in inside.parents if (root / name).is_relative_to(inside))
        roots = [images, *above]
    else:
        roots = [listing.parent, listing.parent / "images", Path()]
    return next((root for root in roots if _located(root, name).exists()), roots[0])


def _located(root: Path, name: Path) -> Path:
    """A Mac stores an accent apart from its letter, and copying may join the two again."""
    spellings = (name, normalize("NFC", str(name)), normalize("NFD", str(name)))
    return next((root / one for one in spellings if (root / one).exists()), root / name)


def _in_playing_order(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    """A spreadsheet may have been sorted by any column."""
    places = {path: n for n, path in enumerate(dict.fromkeys(photo.path for photo in photos))}
    return sorted(photos, key=lambda photo: (places[photo.path], photo.frame or 0))
