"""A CSV with a row per face, as `--detections` writes. A row with no box lists a bare picture."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from anonymizer.core.regions import Kind
from anonymizer.media.formats import PHOTO_FORMATS, suffix_of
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
    "frame": "frame",
    "kind": "kind",
}
KINDS = [kind.noun for kind in Kind]


def read_boxes_csv(path: Path, category: str | None, kind: Kind) -> list[LabelledPhoto]:
    """Only the frames that have a row are labelled, so a video may be corrected in part."""
    rows = read_table(path, [("image", *CORNERS), ("image", *CORNER_AND_SIZE)], ALIASES)
    columns = CORNERS if set(CORNERS) <= set(rows[0].cells) else CORNER_AND_SIZE
    names_kinds = any(_singular(row.cells.get("kind", "")) in KINDS for row in rows)
    wanted = _singular(category or kind.name)
    boxes = defaultdict[tuple[Path, int | None], list[list[float]]](list)
    for row in rows:
        name = Path(row.text("image").replace("\\", "/"))
        labelled = boxes[name, _frame(row, name)]
        if not row.is_blank(columns) and not (names_kinds and _kind(row) not in ("", wanted)):
            labelled.append(_box(row, columns))
    return [
        LabelledPhoto.from_boxes(name, xyxy, frame=frame) for (name, frame), xyxy in boxes.items()
    ]


def _singular(kind: str) -> str:
    return kind.casefold().removesuffix("s")


def _kind(row: Row) -> str:
    if (kind := _singular(row.cells["kind"])) not in ("", *KINDS):
        raise row.error(
            f"kind is {row.cells['kind']!r}, not {' or '.join(KINDS)}; "
            "to strike a box out, empty its four cells"
        )
    return kind


def _frame(row: Row, name: Path) -> int | None:
    if "frame" not in row.cells or row.is_blank(["frame"]):
        return 0 if suffix_of(name) in PHOTO_FORMATS else None
    frame = row.number("frame")
    if frame < 0 or not frame.is_integer():
        raise row.error(f"frame is {row.cells['frame']!r}; frames are whole numbers from 0")
    return int(frame)


def _box(row: Row, columns: Sequence[str]) -> list[float]:
    left, top, right, bottom = map(row.number, columns)
    if columns == CORNER_AND_SIZE:
        right, bottom = left + right, top + bottom
    if right - left < 1 or bottom - top < 1:
        raise row.error("the box is under a pixel wide or tall; boxes are in pixels")
    return [left, top, right, bottom]
