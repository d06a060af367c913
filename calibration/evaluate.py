"""The paper's experiment: pixel precision and recall over the cost ratio, for each method."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.special import expit
from tqdm import tqdm

from anonymizer.analysis.evidence.fusion import Detections, Fusion
from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.analysis.search import Search
from anonymizer.core.boxes import Floats
from calibration.baseline import BoxMethod
from calibration.detections import Examined
from calibration.exposure import Exposure, covered_by, regions_of

COST_RATIOS = np.geomspace(1, 1e5, 201)
EXPOSURE_RATIOS = (1, 3, 10, 100, 1000)
OVERLAPS = (0.1, 0.3, 0.5, 0.7)
RELIABILITY_BINS = 10
FUSION = "pixel-based fusion"

type PixelMap = Callable[[Detections, tuple[int, int]], Floats]


def evaluate(
    search: Search, fitted_on: Sequence[Examined], tested_on: Sequence[Examined]
) -> dict[str, Any]:
    """The box-based method is left out if there are no photos to fit it on."""
    calibration, names = search.calibration, search.ensemble.names
    paper = replace(calibration, rule="paper")
    groups: dict[str, dict[str, PixelMap]] = {
        "detectors": {name: Fusion(paper, [name]).pixel_map for name in names},
        "box_based": {f"{o:g}": BoxMethod(fitted_on, o).pixel_map for o in OVERLAPS if fitted_on},
        "pixel_based": {FUSION: Fusion(paper, names).pixel_map},
    }
    tallies = {group: {name: PixelTally() for name in methods} for group, methods in groups.items()}
    for photo in tqdm(tested_on, "scoring", leave=False, disable=None, unit=" photos"):
        is_face = photo.truth.face_pixels(photo.shape) > 0
        for group, methods in groups.items():
            for name, pixel_map in methods.items():
                tallies[group][name].add(pixel_map(photo.found, photo.shape), is_face)

    analysed = [(photo, regions_of(search, photo)) for photo in tested_on]
    exposure = {
        str(ratio): Exposure.of(
            ((photo.truth, covered_by(regions, ratio)) for photo, regions in analysed), search.kind
        ).summary()
        for ratio in EXPOSURE_RATIOS
    }
    return {
        "kind": search.kind.noun,
        "rule": calibration.rule,
        "photos": {"calibration": len(fitted_on), "test": len(tested_on)},
        "cost_ratios": COST_RATIOS.round(3).tolist(),
        **{
            group: {name: t.summary() for name, t in named.items()}
            for group, named in tallies.items()
        },
        "exposure_by_cost_ratio": exposure,
    }


class PixelTally:
    """Counts of other and of face pixels, at each level of evidence met."""

    def __init__(self) -> None:
        self._levels: list[Floats] = []
        self._counts: list[Floats] = []

    def add(self, evidence: Floats, is_face: np.ndarray) -> None:
        # Maps are flat within boxes, so count runs of pixels.
        values, faces = evidence.ravel(), is_face.ravel()
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        levels, run = np.unique(values[starts], return_inverse=True)
        face = np.bincount(run, np.add.reduceat(faces, starts, dtype=int))
        total = np.bincount(run, np.diff(starts, append=len(values)))
        self._levels.append(levels)
        self._counts.append(np.column_stack([total - face, face]))

    def summary(self) -> dict[str, Any]:
        levels, counts = np.concatenate(self._levels), np.vstack(self._counts)
        covered = np.array(
            [counts[should_cover(levels, ratio)].sum(axis=0) for ratio in COST_RATIOS]
        )
        precision = covered[:, 1] / np.maximum(covered.sum(axis=1), 1)
        recall = covered[:, 1] / counts[:, 1].sum()

        chance = expit(levels)
        bins = np.minimum(chance * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
        pixels = np.bincount(bins, counts.sum(axis=1))
        used = pixels > 0
        predicted = np.bincount(bins, chance * counts.sum(axis=1))[used] / pixels[used]
        observed = np.bincount(bins, counts[:, 1])[used] / pixels[used]
        f1 = 2 * precision * recall / (precision + recall + 1e-12)
        return {
            "precision": precision.round(4).tolist(),
            "recall": recall.round(4).tolist(),
            "best_f1": round(float(f1.max()), 4),
            "reliability": {
                "predicted": predicted.round(4).tolist(),
                "observed": observed.round(4).tolist(),
                "pixels": pixels[used].astype(int).tolist(),
            },
        }
