"""Runs detectors over labelled photos, once: results are cached on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from anonymizer.analysis.detectors.base import digest
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.core.atomic import writing
from anonymizer.core.boxes import Boxes
from anonymizer.core.picture import Picture
from anonymizer.core.threads import map_in_order, usable_cores
from calibration.datasets.photo import LabelledPhoto
from calibration.datasets.pictures import Loadable, loadable


@dataclass(frozen=True)
class Examined:
    truth: LabelledPhoto
    shape: tuple[int, int]
    found: dict[str, Boxes]


def examine(
    photos: Sequence[LabelledPhoto], ensemble: Ensemble, cache: Path | None, *, closely: bool = True
) -> list[Examined]:
    """A cached result is used only for the same bytes, settings and weights."""

    def one(item: Loadable) -> Examined:
        photo, (data, rgb) = item.photo, item.load()
        picture = Picture(rgb, closely=closely)
        entries = _entries(cache, data, ensemble, closely=closely) if cache else {}
        tables = {name: np.load(path) for name, path in entries.items() if path.exists()}
        found = {name: Boxes.of(table[:, :4], table[:, 4]) for name, table in tables.items()}
        found = ensemble.as_it_lies(picture, found)
        for name in entries.keys() - tables.keys():
            with writing(entries[name]) as partial, partial.open("wb") as file:
                np.save(file, np.column_stack([found[name].xyxy, found[name].scores]))
        found = ensemble.with_upright(picture, {name: found[name] for name in ensemble.names})
        return Examined(photo, (picture.height, picture.width), found)

    results = map_in_order(one, loadable(photos), usable_cores())
    return list(tqdm(results, "detecting", len(photos), leave=False, disable=None, unit=" photos"))


def _entries(cache: Path, photo: bytes, ensemble: Ensemble, *, closely: bool) -> dict[str, Path]:
    """Each detector's file. That of one which follows others depends on their files too."""
    content, keys = digest(photo), dict[str, str]()
    for detector in ensemble.detectors:
        followed = [keys.get(name) for name in detector.follows]
        manner = closely or not detector.heeds_closely
        inputs = [content, manner, detector.name, dict(detector.settings), followed]
        keys[detector.name] = digest(json.dumps(inputs, sort_keys=True).encode())[:32]
    return {name: cache / f"{key}.npy" for name, key in keys.items()}
