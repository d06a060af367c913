"""The paper's Figures 2 and 3, its Table 1 as a plot, and recognition against mask margin."""

from pathlib import Path
from typing import Any

import numpy as np

from anonymizer.core.boxes import Floats
from calibration.figures import figure
from calibration.localization.learning import Accesses
from calibration.localization.measures import JESORSKY_LIMIT, jesorsky, perturb
from calibration.localization.surrogate import METHODS, Surrogate, verification_error

SCALES, SLAB, BINS = (0.7, 1.0, 1.3), 0.08, 11
SHIFTS = np.linspace(-1, 1, 81)
IMAGE = {"extent": (-1, 1, 1, -1), "cmap": "Greys"}
NAMES = {"verification": "verifier", "knn": "KNN", "mlp": "MLP", "jesorsky": "Jesorsky"}


def plot_study(
    results: dict[str, Any], sampled: Accesses, surrogate: Surrogate, folder: Path
) -> None:
    _verification_error(folder / "verification-error.png", sampled, surrogate)
    _jesorsky(folder / "jesorsky.png")
    _localizers(folder / "localizers.png", results)
    _mask_margin(folder / "mask-margin.png", results["mask"])


def _plane(scale: float) -> Floats:
    dx, dy = np.meshgrid(SHIFTS, SHIFTS)
    return np.stack([dx, dy, np.full_like(dx, scale)], axis=-1)


def _verification_error(path: Path, sampled: Accesses, surrogate: Surrogate) -> None:
    wrong = verification_error(sampled.accepted)
    edges = np.linspace(-1, 1, BINS + 1)
    with figure(path, columns=3, rows=3, sharex=True, sharey=True) as axes:
        for column, scale in enumerate(SCALES):
            near = np.abs(sampled.errors[:, 2] - scale) < SLAB
            dx, dy, _ = sampled.errors[near].T
            sums, counts = (
                np.histogram2d(dy, dx, edges, weights=w)[0] for w in (wrong[near], None)
            )
            maps: dict[str, Floats] = {"verification": sums / np.where(counts, counts, np.nan)}
            for method in METHODS:
                chances = surrogate.acceptance(_plane(scale).reshape(-1, 3), method)
                maps[method] = verification_error(chances).reshape(len(SHIFTS), -1)
            for one, (name, error) in zip(axes[column::3], maps.items(), strict=True):
                shown = one.imshow(100 * error, vmin=15, vmax=50, **IMAGE)
                one.set(title=f"{NAMES[name]}, ds = {scale}", xlabel="dx", ylabel="dy")
                one.label_outer()
        axes[0].figure.colorbar(shown, ax=axes, shrink=0.5, label="verification error, %")


def _jesorsky(path: Path) -> None:
    eyes = np.array([[0.0, 0.0], [1.0, 0.0]])
    with figure(path, columns=3, sharey=True) as axes:
        for one, scale in zip(axes, SCALES, strict=True):
            measure = jesorsky(eyes, perturb(eyes, _plane(scale)))
            shown = one.imshow(measure, vmin=0, vmax=1.6, **IMAGE)
            one.contour(SHIFTS, SHIFTS, measure, [JESORSKY_LIMIT], colors="black")
            one.set(title=f"ds = {scale}", xlabel="dx", ylabel="dy")
            one.label_outer()
        axes[0].figure.colorbar(shown, ax=axes, label="Jesorsky's measure")


def _localizers(path: Path, results: dict[str, Any]) -> None:
    rates, intervals = results["error_rates"], results["error_rate_intervals"]
    with figure(path) as (axes,):
        for slot, (measure, label) in enumerate(NAMES.items()):
            at = np.arange(len(rates)) + 0.2 * slot - 0.3
            axes.bar(at, [rate[measure] for rate in rates.values()], 0.19, label=label)
            axes.vlines(at, *np.transpose([i[measure] for i in intervals.values()]), color="black")
        axes.set_xticks(range(len(rates)), list(rates))
        axes.set(ylabel="error, % (with 95% interval)")
        axes.legend(frameon=False, ncols=2)


def _mask_margin(path: Path, mask: dict[str, Any]) -> None:
    with figure(path) as (axes,):
        axes.axhline(mask["uncovered"], color="grey", linestyle=":", label="no mask")
        for factor, curve in mask["by_error_factor"].items():
            axes.plot(mask["margins"], curve, label=f"measured errors times {factor}")
        axes.axvline(mask["default_margin"], color="black", linestyle="--", label="default margin")
        axes.set(
            xlabel="mask size over face box", ylabel="clients minus impostors accepted, points"
        )
        axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
