"""A plain CSV with a row per face. A row with no box lists a photo without faces."""

from pathlib import Path

from calibration.datasets.photo import LabelledPhoto
from calibration.table import Row, read_table

CORNERS, CORNER_AND_SIZE = ("x1", "y1", "x2", "y2"), ("x", "y", "width", "height")
ALIASES = {
    **dict.fromkeys(("file", "filename", "path", "photo", "imagepath", "imagename"), "image"),
    "xmin": "x1",
    "ymin": "y1",
    "xmax": "x2",
    "ymax": "y2",
    "w": "width",
    "h": "height",
}


def read_boxes_csv(path: Path, images: Path) -> list[LabelledPhoto]:
    faces: dict[str, list[list[float]]] = {}
    for row in read_table(path, [("image", *CORNERS), ("image", *CORNER_AND_SIZE)], ALIASES):
        boxes = faces.setdefault(row.text("image").replace("\\", "/"), [])
        columns = CORNERS if set(CORNERS) <= set(row.cells) else CORNER_AND_SIZE
        if not row.is_blank(columns):
            boxes.append(_box(row, columns))
    return [LabelledPhoto.from_boxes(images / name, boxes) for name, boxes in faces.items()]


def _box(row: Row, columns: tuple[str, ...]) -> list[float]:
    left, top, right, bottom = map(row.number, columns)
    if columns == CORNER_AND_SIZE:
        right, bottom = left + right, top + bottom
    if right - left < 1 or bottom - top < 1:
        raise row.error("the box is under a pixel wide or tall; boxes are in pixels")
    return [left, top, right, bottom]
