"""Reads CSV files of eye positions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from anonymizer.core.boxes import Floats, Pixels
from anonymizer.errors import InputError
from anonymizer.media.photo.reader import Photo, read_bytes
from calibration.localization.measures import distance
from calibration.table import Row, read_table

TRUE = ("left_x", "left_y", "right_x", "right_y")
ESTIMATED = tuple(f"estimated_{column}" for column in TRUE)
ALIASES = {
    prefix + column.replace("_", ""): meaning
    for prefixes, meanings in ((("true",), TRUE), (("est", "pred", "predicted"), ESTIMATED))
    for prefix in prefixes
    for column, meaning in zip(TRUE, meanings, strict=True)
}
FEWEST_SUBJECTS, FEWEST_PHOTOS_EACH = 20, 3
LEAST_EYE_DISTANCE_PX = 1e-6


@dataclass(frozen=True)
class Portrait:
    subject: str
    rgb: Pixels
    eyes: Floats


def read_portraits(path: Path) -> list[Portrait]:
    rows = read_table(path, [("image", "subject", *TRUE)], ALIASES)
    eyes = [_eyes(row, TRUE) for row in rows]
    counts = Counter(row.text("subject") for row in rows)
    if len(counts) < FEWEST_SUBJECTS:
        raise InputError(
            f"{path}: it has {len(counts)} subjects; the study needs {FEWEST_SUBJECTS}"
        )
    portraits = []
    for row, pair in zip(rows, eyes, strict=True):
        subject = row.text("subject")
        image = path.parent / row.text("image").replace("\\", "/")
        if counts[subject] < FEWEST_PHOTOS_EACH:
            raise row.error(f"{subject} has fewer than {FEWEST_PHOTOS_EACH} photos")
        if pair[0, 0] > pair[1, 0]:
            raise row.error("left_x is right of right_x; left means the picture's left")
        try:
            rgb = Photo.read(read_bytes(image), str(image)).pages[0].rgb()
        except InputError as error:
            raise row.error(str(error)) from error
        if (pair < 0).any() or (pair > rgb.shape[1::-1]).any():
            raise row.error(f"an eye lies outside {image.name}")
        portraits.append(Portrait(subject, rgb, pair))
    return portraits


def read_estimates(path: Path) -> tuple[Floats, Floats]:
    """True and estimated eyes. A missed face has empty cells, which become NaN."""
    rows = read_table(path, [(*TRUE, *ESTIMATED)], ALIASES)
    missed = np.full((2, 2), np.nan)
    return (
        np.array([_eyes(row, TRUE) for row in rows]),
        np.array([missed if row.is_blank(ESTIMATED) else _eyes(row, ESTIMATED) for row in rows]),
    )


def _eyes(row: Row, columns: tuple[str, ...]) -> Floats:
    eyes = np.reshape([row.number(column) for column in columns], (2, 2))
    if distance(eyes) < LEAST_EYE_DISTANCE_PX:
        raise row.error(f"the {'true' if columns == TRUE else 'estimated'} eyes coincide")
    return eyes
