"""FDDB and WIDER FACE, which both list a photo's name, its count of faces, and a row per face."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from anonymizer.core.boxes import Floats, from_xywh
from anonymizer.errors import InputError
from calibration.datasets.photo import LabelledPhoto
from calibration.table import read_text

WIDER_INVALID_COLUMN = 7


def read_fddb(root: Path, folds: Iterable[int]) -> list[LabelledPhoto]:
    photos = []
    for fold in folds:
        listing = root / "FDDB-folds" / f"FDDB-fold-{fold:02d}-ellipseList.txt"
        for name, rows in read_listing(listing, columns=6):
            major, minor, angle, x, y, _ = rows.T
            ellipses = np.column_stack([x, y, 2 * major, 2 * minor, np.degrees(angle)])
            path = root / "originalPics" / f"{name}.jpg"
            photos.append(LabelledPhoto(path, ellipses, np.zeros(len(rows), bool)))
    return photos


def read_wider(listing: Path, images: Path) -> list[LabelledPhoto]:
    photos = []
    for name, rows in read_listing(listing, columns=10):
        rows = rows[(rows[:, 2:4] > 0).all(axis=1)]
        doubtful = rows[:, WIDER_INVALID_COLUMN] > 0
        photos.append(LabelledPhoto.from_boxes(images / name, from_xywh(rows[:, :4]), doubtful))
    return photos


def read_listing(listing: Path, columns: int) -> Iterator[tuple[str, Floats]]:
    """Yield each photo's name and its `(faces, columns)` numbers."""
    text = read_text(listing)
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    at = 0
    while at < len(lines):
        number, name = lines[at]
        try:
            count = int(lines[at + 1][1])
            cells = [line.split() for _, line in lines[at + 2 : at + 2 + count]]
            rows = np.asarray_chkfinite(cells, float).reshape(abs(count), columns)
        except (IndexError, ValueError) as error:
            raise InputError(
                f"{listing}, line {number}: expected a photo's name, a count of faces, "
                f"and that many rows of {columns} numbers"
            ) from error
        yield name.replace("\\", "/"), rows
        at += 2 + count
        # WIDER FACE follows a count of 0 with one row of zeros.
        if count == 0 and at < len(lines) and set(lines[at][1].split()) == {"0"}:
            at += 1
