"""Runs detectors over labelled photos, once: results are cached on disk."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from anonymizer.boxes import Boxes
from anonymizer.detectors.ensemble import Ensemble
from anonymizer.media.atomic import writing
from anonymizer.media.photo import Photo, read_bytes
from anonymizer.picture import Picture
from anonymizer.threads import map_in_order, usable_cores
from calibration.datasets.photo import LabelledPhoto


@dataclass(frozen=True)
class Examined:
    truth: LabelledPhoto
    shape: tuple[int, int]
    found: dict[str, Boxes]


def examine(
    photos: Sequence[LabelledPhoto], ensemble: Ensemble, cache: Path | None, *, still: bool = True
) -> list[Examined]:
    """A cached result is used only for the same bytes, detectors, settings and weights."""
    setup = json.dumps(
        [still, *((d.name, dict(d.settings)) for d in ensemble.detectors)], sort_keys=True
    )

    def one(photo: LabelledPhoto) -> Examined:
        data = read_bytes(photo.path)
        entry = cache and cache / f"{hashlib.sha256(setup.encode() + data).hexdigest()[:32]}.npz"
        if entry and entry.exists():
            with np.load(entry) as saved:
                tables = [saved[f"arr_{index}"] for index in range(len(ensemble.names))]
                boxes = [Boxes.of(table[:, :4], table[:, 4]) for table in tables]
                height, width = saved["shape"].tolist()
            return Examined(photo, (height, width), dict(zip(ensemble.names, boxes, strict=True)))
        picture = Picture(Photo.read(data, str(photo.path)).pages[0].rgb(), still=still)
        result = Examined(photo, (picture.height, picture.width), ensemble.detect(picture))
        if entry:
            tables = [np.column_stack([b.xyxy, b.scores]) for b in result.found.values()]
            with writing(entry) as partial, partial.open("wb") as file:
                np.savez(file, *tables, shape=result.shape)
        return result

    results = map_in_order(one, photos, usable_cores())
    return list(tqdm(results, "detecting", len(photos), leave=False, disable=None, unit=" photos"))
