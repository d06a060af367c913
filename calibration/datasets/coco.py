"""COCO's JSON for object detection."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from anonymizer.core.boxes import from_xywh
from anonymizer.errors import InputError
from calibration.datasets.photo import LabelledPhoto
from calibration.table import read_text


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


def read_coco(path: Path, category: str | None) -> list[LabelledPhoto]:
    try:
        dataset = msgspec.json.decode(read_text(path), type=_Dataset, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not COCO JSON: {error}") from error
    names = {str(entry.id): entry.name for entry in dataset.categories}
    used = {str(a.category_id): names.get(str(a.category_id), "") for a in dataset.annotations}
    if set(used.values()) == {"plate"} and "face" in names.values():
        category = category or "face"  # An export in which no face was found.
    wanted = face_classes(path, used, category)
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


def face_classes(path: Path, names: dict[str, str], category: str | None) -> set[str]:
    """Of the classes in use, by id: the one asked for, or else the only one, or else "face"."""
    if category is None and len(names) <= 1:
        return set(names)
    accepted = {category.casefold()} if category else {"face", "faces"}
    if found := {key for key, name in names.items() if accepted & {key, name.strip().casefold()}}:
        return found
    listing = ", ".join(f"{key} {name}".strip() for key, name in sorted(names.items()))
    raise InputError(f"{path}: say with --category which of its classes is faces: {listing}")
