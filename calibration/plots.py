"""The plots of `anonymize-lab evaluate`."""

from pathlib import Path
from typing import Any

import numpy as np

from calibration.evaluate import FUSION
from calibration.figures import figure, literal

FUSION_STYLE = {"color": "black", "linewidth": 2.2}


def plot_evaluation(results: dict[str, Any], folder: Path) -> None:
    fused = results["pixel_based"][FUSION]
    box_based = {f"box-based, λ = {overlap}": r for overlap, r in results["box_based"].items()}
    _precision_recall(folder / "versus-detectors.png", results["detectors"], fused)
    if box_based:
        _precision_recall(folder / "versus-box-based.png", box_based, fused)
    _reliability(folder / "reliability.png", results["detectors"], fused, results["kind"])
    _exposure(folder / "exposure-by-size.png", results["exposure_by_cost_ratio"], results["kind"])


def _precision_recall(path: Path, others: dict[str, Any], fused: dict[str, Any]) -> None:
    with figure(path) as (axes,):
        for name, result in {**others, FUSION: fused}.items():
            recall, precision = np.array(result["recall"]), np.array(result["precision"])
            # Leave out the ends at which nothing, or the whole picture, is covered.
            shown = (recall > 0) & (recall < 1)
            style = FUSION_STYLE if name == FUSION else {"marker": "."}
            axes.plot(recall[shown], precision[shown], label=literal(name), **style)
        axes.set(xlabel="pixel recall", ylabel="pixel precision", title="Cost ratio rising from 1")
        axes.legend(frameon=False)


def _reliability(path: Path, detectors: dict[str, Any], fused: dict[str, Any], kind: str) -> None:
    with figure(path) as (axes,):
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for name, result in {**detectors, FUSION: fused}.items():
            points = result["reliability"]
            style = FUSION_STYLE if name == FUSION else {}
            axes.plot(points["predicted"], points["observed"], "o-", label=literal(name), **style)
        axes.set(
            xlabel=f"predicted chance of a {kind} pixel",
            ylabel="observed share",
            title="Reliability",
        )
        axes.legend(frameon=False)


def _exposure(path: Path, by_ratio: dict[str, Any], kind: str) -> None:
    with figure(path) as (axes,):
        for ratio, result in by_ratio.items():
            by_size = result["by_size_px"].items()
            bands = {band: counts["exposed"] for band, counts in by_size if counts[f"{kind}s"]}
            label = f"cost ratio {ratio}: {result['masked']:.1f}% masked"
            axes.plot(list(bands), list(bands.values()), "o-", label=label)
        axes.set(xlabel=f"{kind} size, px", ylabel=f"{kind}s exposed, %", ylim=(0, None))
        axes.legend(frameon=False)
