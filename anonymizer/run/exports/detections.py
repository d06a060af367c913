"""Covered regions as data: rows for the library, and CSV or COCO files written as they come."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, TextIO

import numpy as np

from anonymizer.core import program
from anonymizer.core.atomic import as_output_error, writing
from anonymizer.core.regions import Kind
from anonymizer.errors import OutputError
from anonymizer.media.formats import suffix_of
from anonymizer.plan.decision import Decided

KINDS = {kind.value: kind.noun for kind in Kind}
CATEGORY_IDS = {name: 1 + value for value, name in KINDS.items()}

type Add = Callable[[str, Decided], None]
"""Takes an input's name, and its next frame."""


class Detection(NamedTuple):
    """A covered region on one frame. `file` is None for arrays and bytes.

    The box is the region's own, without the mask's margin, in displayed pixels. `x2` and `y2` lie
    just past it. `person` and `track` are numbered within the file.
    """

    file: str | None
    frame: int
    time_s: float
    kind: str
    person: int
    track: int
    x1: int
    y1: int
    x2: int
    y2: int
    chance: float


def detections_in(file: str | None, decided: Decided) -> Iterator[Detection]:
    """Boxes end at the picture's edge."""
    regions = decided.regions[decided.covered]
    moment = regions.moment
    boxes = np.clip(regions.xyxy, 0, regions.moment.size * 2)
    columns = regions.kind, regions.person, regions.track, boxes, regions.chance.round(4)
    for kind, person, track, box, chance in zip(*(c.tolist() for c in columns), strict=True):
        x1, y1, x2, y2 = box
        if x2 > x1 and y2 > y1:
            when = moment.frame, moment.time_s
            yield Detection(file, *when, KINDS[kind], person, track, x1, y1, x2, y2, chance)


def require_known_ending(path: Path) -> None:
    if suffix_of(path) not in WRITERS:
        raise OutputError(f"{path}: detections go in a file that ends in .csv, or .json for COCO")


@contextmanager
def writing_detections(path: Path, *, overwrite: bool) -> Iterator[Add]:
    """The file appears, whole, when the block succeeds."""
    with (
        writing(path, overwrite=overwrite) as partial,
        # A name that is not UTF-8 must not make the whole file unreadable.
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        WRITERS[suffix_of(path)](file, partial.parent) as add,
    ):

        def add_or_fail(name: str, decided: Decided) -> None:
            with as_output_error(path):  # Or the picture's file would take the blame.
                add(name, decided)

        yield add_or_fail


@contextmanager
def _csv(file: TextIO, _: Path) -> Iterator[Add]:
    def add(name: str, decided: Decided) -> None:
        for detection in detections_in(_as_cell(name), decided):
            file.write(",".join(map(str, detection)) + "\n")

    file.write(",".join(Detection._fields) + "\n")
    yield add


@lru_cache(1)
def _as_cell(name: str) -> str:
    """A name that a spreadsheet would take for a formula or a number gains `./`.

    Unlike the usual apostrophe, that leaves it a path to the same file. It is always quoted,
    because spreadsheets in many countries split at semicolons.
    """
    is_plain = name[0].isalpha() or re.match(r"[/\\_]|\.\D", name)
    has_ending = name[0].isdigit() and suffix_of(name)[1:2].isalpha()
    text = name if is_plain or has_ending else f"./{name}"
    return '"' + text.replace('"', '""') + '"'


@contextmanager
def _coco(file: TextIO, folder: Path) -> Iterator[Add]:
    """Every frame is an image. Their list waits on disk while the annotations are written."""
    head = {
        "info": {"description": f"Covered by {program.NAME}", "version": program.VERSION},
        "licenses": [],
        "categories": [{"id": n, "name": k, "supercategory": k} for k, n in CATEGORY_IDS.items()],
    }
    with TemporaryFile("w+", dir=folder) as waiting:
        images, annotations = _Entries(waiting), _Entries(file)

        def add(name: str, decided: Decided) -> None:
            moment = decided.regions.moment
            width, height = moment.size
            when = {"frame": moment.frame, "time_s": moment.time_s}
            image_id = images.append({"file_name": name, "width": width, "height": height} | when)
            for detection in detections_in(name, decided):
                annotations.append(_annotation(image_id, detection))

        file.write(json.dumps(head).removesuffix("}") + ',\n"annotations": [')
        yield add
        file.write('\n],\n"images": [')
        waiting.seek(0)
        shutil.copyfileobj(waiting, file)
        file.write("\n]}\n")


def _annotation(image_id: int, found: Detection) -> dict[str, object]:
    width, height = found.x2 - found.x1, found.y2 - found.y1
    return {
        "image_id": image_id,
        "category_id": CATEGORY_IDS[found.kind],
        "bbox": [found.x1, found.y1, width, height],
        "area": width * height,
        "iscrowd": 0,
        "score": found.chance,
        "person": found.person,
        "track": found.track,
    }


class _Entries:
    """The inside of a JSON list of objects, whose ids count from 1."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._count = file, 0

    def append(self, entry: Mapping[str, object]) -> int:
        separator = ",\n" if self._count else "\n"
        self._count += 1
        self._file.write(separator + json.dumps({"id": self._count, **entry}))
        return self._count


WRITERS = {".csv": _csv, ".json": _coco}
