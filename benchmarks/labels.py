"""The labelled sets that the shipped calibrations are fitted and measured on."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.core.boxes import iou
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import examine
from calibration.joint import FACE_IOU

LEAST_OVERLOOKED_LOGIT = -1.0


def read_plates(folder: Path) -> list[LabelledPhoto]:
    """`labels.json` maps each path under `images/` to its `boxes`. A folder there is a source."""
    labels = json.loads((folder / "labels.json").read_text())
    return [
        LabelledPhoto.from_boxes(folder / "images" / name, label["boxes"])
        for name, label in labels.items()
    ]


def with_overlooked(
    photos: Sequence[LabelledPhoto], models: Path | None, cache: Path
) -> list[LabelledPhoto]:
    """FDDB leaves many faces unlabelled. Those that CenterFace sees then count neither way."""
    completed = []
    for photo in examine(photos, Ensemble("centerface", models), cache):
        truth, seen = photo.truth, photo.found["centerface"]
        is_new = iou(seen.xyxy, truth.xyxy).max(axis=1, initial=0) < FACE_IOU
        overlooked = seen.xyxy[is_new & (seen.scores > LEAST_OVERLOOKED_LOGIT)]
        added = LabelledPhoto.from_boxes(truth.path, overlooked, doubtful=True)
        ellipses = np.vstack([truth.ellipses, added.ellipses])
        doubtful = np.append(truth.doubtful, added.doubtful)
        completed.append(replace(truth, ellipses=ellipses, doubtful=doubtful))
    return completed
