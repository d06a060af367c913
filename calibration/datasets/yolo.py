"""YOLO folders: a text file per photo, with rows `class x y width height` as shares of it."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from anonymizer.core.boxes import Floats, around
from anonymizer.core.regions import Kind
from anonymizer.errors import InputError
from anonymizer.media.formats import PHOTO_FORMATS, suffix_of
from calibration.datasets.coco import chosen_classes
from calibration.datasets.photo import LabelledPhoto
from calibration.table import read_text

SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
MOST_BOX_COLUMNS, TURNED_BOX_COLUMNS = 6, 9  # A box may be followed by its score.


def read_yolo(root: Path, category: str | None, kind: Kind) -> list[LabelledPhoto]:
    """Labels lie beside their photos, or under `labels` as the photos do under `images`."""
    texts = {str(path).casefold(): path for path in root.rglob("*") if suffix_of(path) == ".txt"}
    labels, widths = {}, set[int]()
    for photo in sorted(path for path in root.rglob("*") if suffix_of(path) in PHOTO_FORMATS):
        parts = photo.relative_to(root).with_suffix(".txt").parts
        apart = ["labels" if part.casefold() == "images" else part for part in parts]
        found = (texts.get(str(root.joinpath(*place)).casefold()) for place in (apart, parts))
        listing = next(filter(None, found), None)
        labels[photo] = _rows(listing, widths) if listing else np.empty((0, 5))
    used = {f"{number:g}": "" for rows in labels.values() for number in rows[:, 0]}
    if not used:
        raise InputError(f"{root}: not FDDB, WIDER FACE or YOLO labels; or name a .json or .csv")
    wanted = [float(key) for key in chosen_classes(root, used, category, kind)]
    photos = []
    for photo, rows in labels.items():
        shares = rows[np.isin(rows[:, 0], wanted), 1:]
        size = _upright_size(photo)
        photos.append(
            LabelledPhoto.from_boxes(photo, around(shares[:, :2] * size, shares[:, 2:] * size))
        )
    return photos


def _rows(listing: Path, widths: set[int]) -> Floats:
    """`widths` gathers those of the data set's rows that hold more than a box."""
    rows = []
    for number, line in enumerate(read_text(listing).splitlines(), 1):
        if not (cells := line.split()):
            continue
        # Pose data sets go on with a fixed number of key points. Outlines would pass for those.
        if len(cells) > MOST_BOX_COLUMNS:
            widths.add(len(cells))
        if len(widths) > 1 or TURNED_BOX_COLUMNS in widths:
            raise InputError(
                f"{listing}, line {number}: these are outlines or turned boxes; "
                "export upright boxes, or COCO"
            )
        try:
            kind, x, y, width, height = map(float, cells[:5])
            if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width <= 2 and 0 < height <= 2):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{listing}, line {number}: expected a class, then x, y, width and height "
                "as shares of the photo"
            ) from None
        rows.append((kind, x, y, width, height))
    return np.reshape(rows, (-1, 5))


def _upright_size(photo: Path) -> tuple[int, int]:
    try:
        with Image.open(photo) as image:
            sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS
            return (image.height, image.width) if sideways else image.size
    except OSError as error:
        raise InputError(f"{photo}: not a photo that can be read") from error
