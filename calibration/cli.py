"""The `anonymize-lab` command."""

import functools
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from anonymizer.cli.terminal import new_app, plain_failures, say
from anonymizer.errors import SettingsError
from anonymizer.settings import Rule, Settings

if TYPE_CHECKING:
    from anonymizer.core.regions import Kind

app = new_app()
app.info.help = "Fit and evaluate calibrations, and measure what localization errors cost."

CALIBRATION_FOLDS = "8"  # Of FDDB, as in the paper.
LAYOUTS = "A folder of FDDB, WIDER FACE or YOLO labels, a COCO .json, or a .csv of boxes."
Detectors = Annotated[
    str, Option(metavar="NAME,...", help="A preset, or a list of detectors, for faces.")
]
TargetName = Annotated[str, Option(metavar="KIND", help="What is labelled: faces or plates.")]
Fusing = Annotated[
    Rule | None,
    Option("--rule", help="How detectors are fused. [default: paper for classic, otherwise joint]"),
]
Folds = Annotated[str, Option(metavar="N,N-N", help="The FDDB folds to calibrate on.")]
Images = Annotated[
    Path | None, Option(metavar="DIR", help="Where the photos are, if not by the labels.")
]
Category = Annotated[
    str | None, Option(metavar="NAME", help="The COCO or YOLO class of the target.")
]
Models = Annotated[
    Path | None,
    Option(metavar="DIR", envvar="ANONYMIZER_MODELS", help="Holds the published networks."),
]
OutputFile = Annotated[Path, Option("-o", "--output", metavar="FILE", help="The calibration.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="For plots and JSON.")]


@app.command()
def fit(
    data: Annotated[list[Path], Argument(help=LAYOUTS)],
    output: OutputFile,
    target: TargetName = "faces",
    detectors: Detectors = "default",
    rule: Fusing = None,
    folds: Folds = CALIBRATION_FOLDS,
    images: Images = None,
    category: Category = None,
    models: Models = None,
    cache: Annotated[Path | None, Option(metavar="DIR", help="Keep detections here.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Calibrate detectors on labelled photos that they were not trained on."""
    with plain_failures():
        from anonymizer.analysis.detectors.ensemble import Ensemble
        from anonymizer.core.atomic import require_absent
        from calibration.datasets import read_dataset
        from calibration.detections import examine
        from calibration.exposure import in_words
        from calibration.fit import fit_calibration
        from calibration.held_out import compare

        if not overwrite:
            require_absent(output)
        kind, detectors = _kind_and_detectors(target, detectors)
        photos = [
            p for path in data for p in read_dataset(path, _folds(folds), images, category, kind)
        ]
        ensemble = Ensemble(detectors, models)
        examined = functools.cache(functools.partial(examine, photos, ensemble, cache))
        calibration = fit_calibration(examined, ensemble.detectors, rule, kind)
        calibration.save(output)
        compared = compare(examined(closely=True), ensemble, calibration.rule, kind)
    for name, exposure in compared.items():
        print(f"{name:<20}{in_words(exposure.summary())}")
    names = ",".join(ensemble.names)
    say(f"Wrote {output}: {names} on {calibration.fitted_on}, {calibration.rule} rule")


@app.command()
def fit_video(
    data: Annotated[list[Path], Argument(help=f"Labels of video frames or of photos. {LAYOUTS}")],
    output: OutputFile,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="The one to add to. [default: the shipped one]")
    ] = None,
    target: TargetName = "faces",
    detectors: Detectors = "default",
    images: Images = None,
    category: Category = None,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit how much a frame's neighbours count. Photos are filmed by a simulated camera."""
    with plain_failures():
        from anonymizer.core.atomic import require_absent
        from anonymizer.targets.catalogue import load_analyser
        from calibration.datasets import read_dataset
        from calibration.exposure import in_words
        from calibration.video import study

        if not overwrite:
            require_absent(output)
        kind, _ = _kind_and_detectors(target, detectors)
        folds = _folds(CALIBRATION_FOLDS)
        labelled = [
            one for path in data for one in read_dataset(path, folds, images, category, kind)
        ]
        settings = Settings(
            targets=target, detectors=detectors, calibration=calibration, models=models
        )
        search = study.unfitted(load_analyser(settings).searches[0])
        fitted = study.fit_video(study.follow(labelled, search), search)
        fitted.calibration.save(output)
    for name, exposure in fitted.held_out.items():
        print(f"{name + ', held out':<20}{in_words(exposure.summary())}")
    say(f"Wrote {output}")


@app.command()
def evaluate(
    data: Annotated[Path, Argument(help=f"The photos to calibrate on. {LAYOUTS}")],
    output: OutputFolder,
    test: Annotated[
        Path | None,
        Option(metavar="DATA", help="The photos to test on. [default: FDDB's test folds]"),
    ] = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="Test this one on DATA, and fit none.")
    ] = None,
    target: TargetName = "faces",
    detectors: Annotated[
        str | None,
        Option(metavar="NAME,...", help="For faces. [default: the calibration's, or classic]"),
    ] = None,
    rule: Fusing = None,
    folds: Folds = CALIBRATION_FOLDS,
    test_folds: Annotated[str, Option(metavar="N,N-N", help="The FDDB folds to test on.")] = "9-10",
    images: Images = None,
    category: Category = None,
    models: Models = None,
) -> None:
    """Repeat the paper's experiment: each detector, box-based fusion and pixel-based fusion."""
    with plain_failures():
        from anonymizer.analysis.detectors.ensemble import Ensemble
        from anonymizer.analysis.evidence.calibration import Calibration, calibration_for
        from anonymizer.analysis.search import Search
        from anonymizer.core.atomic import write_whole
        from calibration import evaluate as experiment
        from calibration.datasets import read_dataset
        from calibration.detections import examine
        from calibration.exposure import in_words
        from calibration.fit import fit_calibration
        from calibration.plots import plot_evaluation

        if calibration and rule:
            raise SettingsError(f"{calibration}: it has its own rule; leave out --rule")
        tables = Calibration.load(calibration).detectors if calibration else {}
        kind, detectors = _kind_and_detectors(target, detectors or ",".join(tables) or "classic")
        fitting = [] if calibration else read_dataset(data, _folds(folds), images, category, kind)
        testing = read_dataset(test or data, _folds(test_folds), images, category, kind)
        if {one.path.resolve() for one in fitting} & {one.path.resolve() for one in testing}:
            raise SettingsError(
                f"{data}: it would be tested on its own photos; name others with --test"
            )
        ensemble = Ensemble(detectors, models, fitted=tables)
        cached = functools.partial(examine, ensemble=ensemble, cache=output / "detections")
        tested = (
            calibration_for(ensemble.detectors, calibration, ())
            if calibration
            else fit_calibration(functools.partial(cached, fitting), ensemble.detectors, rule, kind)
        )
        search = Search(kind, ensemble, tested)
        results = experiment.evaluate(search, cached(fitting), cached(testing))
        write_whole(output / "results.json", json.dumps(results, indent=1).encode())
        plot_evaluation(results, output)
    for group, prefix in (
        ("detectors", ""),
        ("box_based", "box-based, overlap "),
        ("pixel_based", ""),
    ):
        for name, result in results[group].items():
            print(f"{prefix + name:<26} best pixel F1 {result['best_f1']:.3f}")
    for ratio, result in results["exposure_by_cost_ratio"].items():
        print(f"cost ratio {ratio:<15} {in_words(result)}")
    say(f"Wrote plots and results.json in {output}")


@app.command()
def localization(
    eyes: Annotated[
        Path,
        Argument(help="A CSV of portraits' eyes; with --surrogate, of true and estimated eyes."),
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="For the study's plots and JSON.")
    ] = None,
    surrogate: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score a localizer against this saved surrogate instead."),
    ] = None,
    accesses: Annotated[
        int, Option(min=1000, max=5_000_000, help="Perturbed accesses to learn from.")
    ] = 273_000,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, help="Decides which subjects go in which group.")
    ] = 0,
) -> None:
    """Learn what localization errors cost a face verifier, or score a localizer by that."""
    with plain_failures():
        from anonymizer.core.atomic import write_whole
        from calibration.localization.eyes import read_estimates, read_portraits
        from calibration.localization.surrogate import Surrogate
        from calibration.localization.tables import score_localizer

        if surrogate:
            fitted = Surrogate.load(surrogate)
            if fitted.task != "verification":
                raise SettingsError(f"{surrogate}: it is about masks; use surrogate.json")
            score = json.dumps(score_localizer(fitted, *read_estimates(eyes)), indent=1)
            if output:
                write_whole(output / "score.json", score.encode())
            print(score)
            return
        if output is None:
            raise SettingsError("name a folder for the study with -o, or a --surrogate to score by")
        from calibration.localization.study import run_study

        results = run_study(read_portraits(eyes), output, accesses, seed)
    rates = results["error_rates"]
    print(f"{'error, %':<20}" + "".join(f"{name:>18}" for name in next(iter(rates.values()))))
    for name, row in rates.items():
        print(f"{name:<20}" + "".join(f"{rate:18.1f}" for rate in row.values()))
    print("\nmean absolute error, points")
    for name, miss in results["mean_absolute_error"].items():
        print(f"{name:<20}{miss:18.2f}")
    say(f"Wrote plots, surrogates and results.json in {output}")


def _kind_and_detectors(target: str, detectors: str) -> tuple[Kind, str]:
    """As in `anonymize`, a target that has detectors of its own keeps them."""
    from anonymizer.targets.catalogue import chosen_targets

    chosen, *others = chosen_targets(Settings(targets=target))
    if others:
        raise SettingsError(f"a calibration serves one target, not {target}; fit one for each")
    return chosen.kind, chosen.detectors or detectors


def _folds(text: str) -> list[int]:
    spans = [re.fullmatch(r"\s*(\d\d?)(?:\s*-\s*(\d\d?))?\s*", part) for part in text.split(",")]
    folds = {n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)}
    if not (all(spans) and folds and folds <= set(range(1, 11))):
        raise SettingsError(f"folds are numbers from 1 to 10, such as 8 or 9-10, not {text!r}")
    return sorted(folds)
