"""Exposure on real clips, model-labelled: the faces are those that CenterFace is sure of."""

from itertools import islice
from pathlib import Path

import numpy as np
import typer

from anonymizer.analysis.detectors.published import CenterFace
from anonymizer.core.boxes import extents
from anonymizer.media.frames import open_frames
from anonymizer.settings import DEFAULT_COST_RATIO, Settings
from anonymizer.targets.catalogue import load_analyser
from calibration.datasets.photo import LabelledPhoto
from calibration.exposure import SMALLEST_COUNTED_PX, covered_by, is_exposed


def model_labels(clip: Path, every: int, models: Path | None, cache: Path) -> np.ndarray:
    """Rows of a frame and a box, for faces scored over 0.5."""
    path = cache / f"{clip.name}-{every}.npy"
    if not path.exists():
        labeller, rows = CenterFace(models), []
        for number, frame in islice(enumerate(open_frames(clip, salvage=False)), 0, None, every):
            found = labeller.detect(frame.pictures()[0], {})
            found = found[(found.scores > 0) & (extents(found.xyxy)[:, 1] >= SMALLEST_COUNTED_PX)]
            rows.append(np.insert(found.xyxy, 0, number, axis=1))
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, np.vstack(rows))
    return np.load(path)


def main(
    clips: list[Path],
    every: int = 1,
    models: Path | None = None,
    cache: Path = Path("build/labels"),
) -> None:
    """Print a Markdown row per clip. Only one frame in EVERY is labelled."""
    print("| clip | faces | exposed | masked % |\n|---|---|---|---|")
    for clip in clips:
        labels = model_labels(clip, every, models, cache)
        exposed, areas = 0, []
        for _, regions in load_analyser(Settings()).analyse(open_frames(clip, salvage=False)):
            covered = covered_by(regions, DEFAULT_COST_RATIO)
            number = regions.moment.frame
            truth = LabelledPhoto.from_boxes(clip, labels[labels[:, 0] == number, 1:])
            exposed += sum(is_exposed(ellipse, covered) for ellipse in truth.ellipses)
            areas.append(np.count_nonzero(covered) / covered.size)
        print(
            f"| {clip.name} | {len(labels)} | {exposed} | {100 * np.mean(areas):.2f} |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
