"""Exposure by perceived skin tone, age and gender, for the model card."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from scipy.stats import binomtest

from anonymizer.settings import DEFAULT_COST_RATIO, Settings
from anonymizer.targets.catalogue import load_analyser
from benchmarks.refit import Models
from calibration.datasets import read_dataset
from calibration.datasets.listings import read_listing
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import examine
from calibration.exposure import SMALLEST_COUNTED_PX, covered_by, is_exposed, regions_of

ATTRIBUTES = ("skin", "age", "gender")
SKIN_PAIRS = {
    tone: "-".join(pair) for pair in (("I", "II"), ("III", "IV"), ("V", "VI")) for tone in pair
}
RESAMPLES = 2000


class Outcome(NamedTuple):
    photo: Path
    size_px: float
    is_exposed: bool


def interval(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """95%, as percentages: the wider of Wilson's and of a bootstrap over photos.

    The faces of one photo fare alike, which Wilson's ignores; a bootstrap fails with few misses.
    """
    exposed = np.array([outcome.is_exposed for outcome in outcomes])
    wilson = binomtest(int(exposed.sum()), len(exposed)).proportion_ci(method="wilson")
    _, photos = np.unique([str(outcome.photo) for outcome in outcomes], return_inverse=True)
    misses = np.bincount(photos, exposed)
    totals = np.bincount(photos)
    drawn = np.random.default_rng(0).integers(len(totals), size=(RESAMPLES, len(totals)))
    low, high = np.quantile(misses[drawn].sum(axis=1) / totals[drawn].sum(axis=1), [0.025, 0.975])
    return 100 * min(low, wilson.low), 100 * max(high, wilson.high)


def table_row(group: str, outcomes: Sequence[Outcome]) -> str:
    """The group, its count, median size, and exposure with its interval."""
    low, high = interval(outcomes)
    size_px = np.median([outcome.size_px for outcome in outcomes])
    exposed = 100 * np.mean([outcome.is_exposed for outcome in outcomes])
    return f"| {group} | {len(outcomes)} | {size_px:.0f} | {exposed:.1f} ({low:.1f}-{high:.1f}) |"


def main(
    wider: Path,
    demographics: Path,
    detectors: str = "default",
    models: Models = None,
    cache: Path | None = None,
) -> None:
    """Print a Markdown table. DEMOGRAPHICS names each face by its place in its photo."""
    with demographics.open(newline="") as file:
        perceived = {(wider / row["file"], int(row["face"])): row for row in csv.DictReader(file)}
    described = {path for path, _ in perceived}
    photos = [photo for photo in read_dataset(wider, []) if photo.path in described]
    (search,) = load_analyser(Settings(detectors=detectors, models=models)).searches
    examined = {photo.truth.path: photo for photo in examine(photos, search.ensemble, cache)}

    groups = defaultdict[str, list[Outcome]](list)
    for name, rows in read_listing(wider / "bbx_gt.txt", 10):
        if (path := wider / "images" / name) not in examined:
            continue
        covered = covered_by(regions_of(search, examined[path]), DEFAULT_COST_RATIO)
        for face, (x, y, width, height, *_, is_invalid, _, _) in enumerate(rows):
            if (path, face) in perceived and height >= SMALLEST_COUNTED_PX and not is_invalid:
                (ellipse,) = LabelledPhoto.from_boxes(path, [x, y, x + width, y + height]).ellipses
                outcome = Outcome(path, height, is_exposed(ellipse, covered))
                for group in _groups(perceived[path, face]):
                    groups[group].append(outcome)
    print("| perceived | faces | median height, px | exposed % (95% interval) |\n|---|---|---|---|")
    for group in sorted(groups):
        print(table_row(group, groups[group]))


def _groups(row: dict[str, str]) -> Iterator[str]:
    for attribute in ATTRIBUTES:
        level = row[f"perceived_{attribute}"]
        yield f"{attribute}: {SKIN_PAIRS.get(level, level.lower())}"


if __name__ == "__main__":
    typer.run(main)
