"""What each detector costs and earns, which fusion rule is best, and where faces stay exposed."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import typer

from anonymizer.analysis.detectors.base import Detector
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.evidence.calibration import calibration_for
from anonymizer.analysis.evidence.fusion import (
    Candidates,
    Detections,
    Fusion,
)
from anonymizer.analysis.evidence.mass import evidence_of
from anonymizer.analysis.search import Search
from anonymizer.core.boxes import Boxes, Floats, centres, sizes
from anonymizer.core.picture import Picture
from anonymizer.core.regions import Moment, Regions
from anonymizer.media.frames import open_frames
from anonymizer.plan.decision import Decision
from anonymizer.plan.doubts import DoubtFinder
from anonymizer.settings import DEFAULT_COST_RATIO, Settings
from anonymizer.targets.catalogue import load_analyser
from anonymizer.targets.face import FACES
from calibration.datasets import read_dataset
from calibration.datasets.listings import read_listing
from calibration.detections import Examined, examine
from calibration.exposure import SMALLEST_COUNTED_PX, Exposure, covered_by, is_exposed, regions_of
from calibration.fit import fit_calibration

app = typer.Typer()

ABLATIONS = ("default", "fine,coarse", "coarse,second-look", "fine,coarse,second-look")
ATTRIBUTES = {
    "blur": (4, ("clear", "some", "heavy")),
    "lighting": (6, ("normal", "extreme")),
    "occlusion": (8, ("none", "partial", "heavy")),
    "pose": (9, ("typical", "atypical")),
}
DISCOUNT = 0.2


def exposure(examined: Sequence[Examined], seen: Sequence[Regions], ratio: float) -> Exposure:
    pairs = zip(examined, seen, strict=True)
    return Exposure.of((p.truth, covered_by(s, ratio)) for p, s in pairs)


def exposed_at_area(examined: Sequence[Examined], seen: Sequence[Regions], area: float) -> float:
    """The percentage exposed at the cost ratio that masks `area` percent."""
    low, high = -10.0, 16.0
    for _ in range(9):
        result = exposure(examined, seen, float(np.exp(middle := (low + high) / 2)))
        low, high = (middle, high) if 100 * np.mean(result.masked) < area else (low, middle)
    return result.between(SMALLEST_COUNTED_PX)["exposed"]


@app.command()
def cost(clip: Path) -> None:
    """Milliseconds of one core per frame."""
    cv2.setNumThreads(1)
    analyser, spent = load_analyser(Settings()), Counter[str]()

    def timed(detector: Detector) -> Callable[..., Boxes]:
        detect = detector.detect

        def run(picture: Picture, earlier: Detections) -> Boxes:
            began = time.thread_time_ns()
            found = detect(picture, earlier)
            spent[detector.name] += time.thread_time_ns() - began
            return found

        return run

    for detector in analyser.searches[0].ensemble.detectors:
        detector.detect = timed(detector)  # type: ignore[method-assign]
    frames = sum(1 for _ in analyser.analyse(open_frames(clip, salvage=False)))
    print({name: round(total / frames / 1e6, 1) for name, total in spent.items()})


@app.command()
def ablation(wider: Path, area: float = 11.2) -> None:
    """Exposure at an equal masked area, with the detectors run as they are on video frames."""
    photos = read_dataset(wider, [])
    for choice in ABLATIONS:
        ensemble = Ensemble(choice)
        examined = examine(photos, ensemble, None, closely=False)
        calibration = fit_calibration(lambda closely, same=examined: same, ensemble.detectors)
        search = Search(FACES.kind, ensemble, calibration)
        print(choice, exposed_at_area(examined, [regions_of(search, p) for p in examined], area))


@app.command()
def rules(wider: Path, area: float = 11.2, cache: Path | None = None) -> None:
    """The paper's rule, its two remedies and the joint rule, on the same candidates and stakes."""
    ensemble = Ensemble("default")
    examined = examine(read_dataset(wider, []), ensemble, cache)
    calibration = calibration_for(ensemble.detectors, None, FACES.calibrations)
    fusion = Fusion(calibration, ensemble.names)
    silences = np.array([calibration.detectors[name].no_box for name in fusion.sources])
    face_share = np.mean([photo.truth.face_pixels(photo.shape).mean() for photo in examined])
    repeated_prior = (len(silences) - 1) * np.log(face_share / (1 - face_share))

    def dempster(silent: Floats, offset: float = 0) -> Callable[[Candidates], Floats]:
        terms = evidence_of(silent)[:, None]
        return lambda c: np.where(np.isnan(c.testimony), terms, c.testimony).sum(axis=0) - offset

    choices = {
        "paper": dempster(silences),
        "silence discounted": dempster((1 - DISCOUNT) * silences + (0, 0, DISCOUNT)),
        "prior removed": dempster(silences, repeated_prior),
        "joint": fusion.log_odds,
    }
    found = [fusion.candidates(p.found, only_alike=True) for p in examined]
    for name, rule in choices.items():
        seen = [
            Regions.of(Moment(p.shape[::-1]), c.xyxy, rule(c))
            for p, c in zip(examined, found, strict=True)
        ]
        default = exposure(examined, seen, DEFAULT_COST_RATIO).summary()
        print(name, default["exposed"], default["masked"], exposed_at_area(examined, seen, area))


@app.command()
def card(wider: Path, cache: Path | None = None) -> None:
    """Exposure by size and by WIDER FACE's attributes, and how much of it the doubts point at."""
    (search,) = load_analyser(Settings()).searches
    examined = examine(read_dataset(wider, []), search.ensemble, cache)
    seen = [regions_of(search, photo) for photo in examined]
    result = exposure(examined, seen, DEFAULT_COST_RATIO)
    print(result.summary())

    rows = np.vstack([rows for _, rows in read_listing(wider / "bbx_gt.txt", 10)])
    rows = rows[(rows[:, 2:4] > 0).all(axis=1) & (rows[:, 7] == 0)]
    counted = np.array(result.sizes_px) >= SMALLEST_COUNTED_PX
    exposed = np.array(result.exposed)
    for attribute, (column, levels) in ATTRIBUTES.items():
        for level, name in enumerate(levels):
            chosen = exposed[counted & (rows[:, column] == level)]
            print(f"{attribute} {name}: {100 * chosen.mean():.1f}% of {len(chosen)}")

    pointed_at = []
    for photo, regions in zip(examined, seen, strict=True):
        finder = DoubtFinder(DEFAULT_COST_RATIO)
        finder.step(Decision(DEFAULT_COST_RATIO)(regions))
        doubts = np.reshape([doubt.mask for doubt in finder.flush()], (-1, 4))
        covered = covered_by(regions, DEFAULT_COST_RATIO)
        truth = photo.truth
        for ellipse, box, doubtful in zip(truth.ellipses, truth.xyxy, truth.doubtful, strict=True):
            if not doubtful and sizes(box) >= SMALLEST_COUNTED_PX and is_exposed(ellipse, covered):
                middle = centres(box)
                pointed_at.append(
                    ((doubts[:, :2] <= middle) & (middle <= doubts[:, 2:])).all(axis=1).any()
                )
    print(f"in one of five doubts: {sum(pointed_at)} of {len(pointed_at)} exposed faces")


if __name__ == "__main__":
    app()
