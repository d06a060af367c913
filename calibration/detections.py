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
        if len(found) < len(ensemble.names):
            found = ensemble.detect(picture, found)
        for name in entries.keys() - tables.keys():
            with writing(entries[name]) as partial, partial.open("wb") as file:
                np.save(file, np.column_stack([found[name].xyxy, found[name].scores]))
        return Examined(
            photo, (picture.height, picture.width), {n: found[n] for n in ensemble.names}
        )

    results = map_in_order(one, loadable(photos), usable_cores())
    return list(tqdm(results, "detecting", len(photos), leave=False, disable=None, unit=" photos"))


def _entries(cache: Path, photo: bytes, ensemble: Ensemble, *, closely: bool) -> dict[str, Path]:
    """Each detector's file. That of one which follows others depends on their settings too."""
    settings = {detector.name: dict(detector.settings) for detector in ensemble.detectors}
    content, paths = digest(photo), {}
    for detector in ensemble.detectors:
        inputs = {name: settings.get(name) for name in (detector.name, *detector.follows)}
        key = json.dumps([content, closely, inputs], sort_keys=True)
        paths[detector.name] = cache / f"{digest(key.encode())[:32]}.npy"
    return paths
