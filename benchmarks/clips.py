"""Exposure on real clips, model-labelled: the faces are those that CenterFace is sure of."""

import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from anonymizer import anonymize
from anonymizer.analysis.detectors.published import CenterFace
from anonymizer.core.boxes import extents
from anonymizer.media.frames import open_frames
from anonymizer.plan.storage import Plan
from calibration.datasets.photo import LabelledPhoto
from calibration.exposure import SMALLEST_COUNTED_PX, is_exposed, painted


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
        with tempfile.TemporaryDirectory() as folder:
            anonymize(
                clip,
                Path(folder, "out.mkv"),
                save_plan=Path(folder, "plan.json"),
                preset="ultrafast",
            )
            plan = Plan.load(Path(folder, "plan.json"))
        file, exposed, areas = plan.files[0], 0, []
        for number, faces in enumerate(file.faces()):
            covered = painted(file.decision(plan.cost_ratio).masks(faces, number), file.size[::-1])
            truth = LabelledPhoto.from_boxes(clip, labels[labels[:, 0] == number, 1:])
            exposed += sum(is_exposed(ellipse, covered) for ellipse in truth.ellipses)
            areas.append(np.count_nonzero(covered) / covered.size)
        print(
            f"| {clip.name} | {len(labels)} | {exposed} | {100 * np.mean(areas):.2f} |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
