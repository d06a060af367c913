"""COCO's JSON for object detection."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from anonymizer.core.boxes import from_xywh
from anonymizer.core.regions import Kind
from anonymizer.errors import InputError
from calibration.datasets.photo import LabelledPhoto
from calibration.table import read_text

CLASS_NAMES = {Kind.FACE: "faces?", Kind.PLATE: ".*plate.*"}


class _Image(Struct):
    id: int | str
    file_name: str
    frame: Annotated[int, Meta(ge=0)] | None = None


class _Annotation(Struct):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    category_id: int | str = 0
    iscrowd: int | bool = 0


class _Category(Struct):
    id: int | str
    name: str


class _Dataset(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(path: Path, category: str | None, kind: Kind) -> list[LabelledPhoto]:
    try:
        dataset = msgspec.json.decode(read_text(path), type=_Dataset, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not COCO JSON: {error}") from error
    names = {str(entry.id): entry.name for entry in dataset.categories}
    used = {str(a.category_id): names.get(str(a.category_id), "") for a in dataset.annotations}
    wanted = chosen_classes(path, used, category, kind)
    faces: dict[str, list[_Annotation]] = {str(image.id): [] for image in dataset.images}
    for annotation in dataset.annotations:
        if str(annotation.image_id) not in faces:
            raise InputError(f"{path}: an annotation is of image {annotation.image_id}, not listed")
        if str(annotation.category_id) in wanted and min(annotation.bbox[2:]) > 0:
            faces[str(annotation.image_id)].append(annotation)
    return [
        LabelledPhoto.from_boxes(
            Path(image.file_name.replace("\\", "/")),
            from_xywh([face.bbox for face in faces[str(image.id)]]),
            [bool(face.iscrowd) for face in faces[str(image.id)]],
            image.frame,
        )
        for image in dataset.images
    ]


def chosen_classes(path: Path, names: dict[str, str], category: str | None, kind: Kind) -> set[str]:
    """Of the classes in use, by id: the one asked for, or else the kind's, or else the only one."""
    named = {key: name.strip().casefold() for key, name in names.items()}
    if category:
        found = {key for key, name in named.items() if category.casefold() in (key, name)}
    else:
        found = {key for key, name in named.items() if re.fullmatch(CLASS_NAMES[kind], name)}
        if not found and len(names) <= 1:
            # An export may hold nothing but the other kind.
            return {key for key, name in named.items() if name.upper() not in Kind.__members__}
    if found:
        return found
    listing = ", ".join(f"{key} {name}".strip() for key, name in sorted(names.items()))
    raise InputError(f"{path}: say with --category which of its classes is {kind.noun}s: {listing}")
