"""Fits the shipped calibrations again, in place: first `photos`, and then `video`.

DATA holds `wider/calibration`, `fddb` and `plates/calibration`. Empty --cache after changing how
detectors or the tracker work, since it knows only their weights and settings.
"""

import functools
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import typer
from msgspec.structs import replace

from anonymizer.analysis.detectors.base import PACKAGE_DATA, digest
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import Calibration
from anonymizer.core.atomic import write_whole
from anonymizer.core.regions import Kind
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser
from benchmarks.clips import model_labels
from benchmarks.labels import read_plates, with_overlooked
from calibration.datasets import read_dataset
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import examine
from calibration.exposure import in_words
from calibration.fit import fit_calibration
from calibration.video import study

app = typer.Typer(help=__doc__)

Models = Annotated[Path | None, typer.Option(envvar="ANONYMIZER_MODELS")]
CACHE = Path("build/detections")
KINDS = {"default": Kind.FACE, "thorough": Kind.FACE, "plates": Kind.PLATE}
FDDB_FOLD = 8

# Clips that no network was trained on. Only their first frames are used, and few are labelled.
EMPTY_CLIPS = ("herbs", "pillow", "rocket", "sushi", "tiger_cubs")
VEHICLE_CLIPS = ("dashcam_country", "pickup")
ONE_FACE_CLIPS = ("comedian", "newsreader", "runner_rain", "sign_bye", "talk_flags")
INDOOR_CLIPS = ("children_tablet", "mall", "supermarket", "two_presenters")
FRAMES, LABELLED_EVERY = 200, 6


@app.command()
def photos(data: Path, presets: list[str], models: Models = None, cache: Path = CACHE) -> None:
    """Fit each of PRESETS: default, thorough or plates. Its temporal rule and caution are kept."""
    for preset in presets:
        kind, ensemble = KINDS[preset], Ensemble(preset, models)
        if kind == Kind.PLATE:
            labelled = read_plates(data / "plates/calibration")
        else:
            portraits = with_overlooked(read_dataset(data / "fddb", [FDDB_FOLD]), models, cache)
            labelled = read_dataset(data / "wider/calibration", []) + portraits
        examined = functools.partial(examine, labelled, ensemble, cache)
        fitted = fit_calibration(examined, ensemble.detectors, "joint", kind)
        path = PACKAGE_DATA / f"{preset}.json"
        kept = Calibration.load(path)
        replace(fitted, temporal=kept.temporal, caution=kept.caution).save(path)
        print(f"{path}: {fitted.fitted_on}")


@app.command()
def video(data: Path, clips: Path, target: str, models: Models = None, cache: Path = CACHE) -> None:
    """Fit the temporal rule of TARGET, faces or plates, on filmed photos and on CLIPS."""
    search = study.unfitted(load_analyser(Settings(targets=target)).searches[0])
    if search.kind == Kind.PLATE:
        labelled = read_plates(data / "plates/calibration")
        labelled += _bare(clips, [*EMPTY_CLIPS, *ONE_FACE_CLIPS, *INDOOR_CLIPS])
    else:
        labelled = read_dataset(data / "wider/calibration", [])
        labelled += _bare(clips, [*EMPTY_CLIPS, *VEHICLE_CLIPS])
        labelled += _model_labelled(clips, ONE_FACE_CLIPS, models, cache)

    kept = cache / f"{target}-{digest(msgspec.json.encode(search.calibration))[:16]}.pickle"
    if not kept.exists():
        write_whole(kept, pickle.dumps(study.follow(labelled, search)))
    fitted = study.fit_video(pickle.loads(kept.read_bytes()), search)
    for name, exposure in fitted.held_out.items():
        print(f"{name}, held out: {in_words(exposure.summary())}")
    print(rule := fitted.calibration.temporal)
    for path in (PACKAGE_DATA / f"{p}.json" for p, kind in KINDS.items() if kind == search.kind):
        replace(Calibration.load(path), temporal=rule).save(path)


def _bare(clips: Path, names: Sequence[str]) -> Iterator[LabelledPhoto]:
    for name in names:
        for frame in range(0, FRAMES, LABELLED_EVERY):
            yield LabelledPhoto.from_boxes(clips / f"{name}.mp4", [], frame=frame)


def _model_labelled(
    clips: Path, names: Sequence[str], models: Path | None, cache: Path
) -> Iterator[LabelledPhoto]:
    """A frame in which the labeller finds no face is left out, since it may have missed one."""
    for clip in (clips / f"{name}.mp4" for name in names):
        rows = model_labels(clip, LABELLED_EVERY, models, cache)
        for frame in np.unique(rows[rows[:, 0] < FRAMES, 0]).astype(int).tolist():
            yield LabelledPhoto.from_boxes(clip, rows[rows[:, 0] == frame, 1:], frame=frame)


if __name__ == "__main__":
    app()
