"""The paper's Tables 1 and 2, with intervals, and the scoring of a user's own localizer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, Indices
from calibration.localization.measures import PERFECT, jesorsky_fails, popovici, rotation_degrees
from calibration.localization.surrogate import METHODS, Surrogate, verification_error

RESAMPLES = 2000


def predictions(surrogate: Surrogate, true: Floats, estimated: Floats) -> dict[str, Floats]:
    """What each surrogate, and Jesorsky's measure, says of each photo."""
    errors = popovici(true, estimated)
    learned = {str(m): verification_error(surrogate.acceptance(errors, m)) for m in METHODS}
    return learned | {"jesorsky": jesorsky_fails(true, estimated)}


def describe_errors(true: Floats, estimated: Floats) -> dict[str, Any]:
    deviations = np.column_stack(
        [popovici(true, estimated) - PERFECT, rotation_degrees(true, estimated)]
    )
    found = deviations[~np.isnan(deviations).any(axis=1)]
    typical = np.median(np.abs(found), axis=0).round(3).tolist() if len(found) else [None] * 4
    return {
        "faces": len(true),
        "missed": len(true) - len(found),
        "median_absolute_error": dict(zip(("dx", "dy", "ds", "degrees"), typical, strict=True)),
    }


def score_localizer(surrogate: Surrogate, true: Floats, estimated: Floats) -> dict[str, Any]:
    """Rates are percentages. A missed face counts as a rejection."""
    errors = popovici(true, estimated)
    client, impostor = surrogate.acceptance(errors, "knn").mean(axis=0)
    return {
        **{name: percent(p.mean()) for name, p in predictions(surrogate, true, estimated).items()},
        "knn_false_rejection": percent(1 - client),
        "knn_false_acceptance": percent(impostor),
        "out_of_range": surrogate.out_of_range(errors),
        **describe_errors(true, estimated),
    }


def compare(
    localizers: list[str], outcomes: Mapping[str, Floats], subjects: Indices, rng: Generator
) -> dict[str, Any]:
    """`outcomes` maps each measure, and the true "verification", to `(photos, localizers)`.

    Intervals are 95%, from resampling the subjects with the surrogates held fixed.
    """
    count = subjects.max() + 1
    draws = np.vstack(
        [np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)]
    )
    weights = draws[:, subjects] / draws[:, subjects].sum(axis=1, keepdims=True)
    # Each is (1 + resamples, localizers); the first row is the sample itself.
    rates = {measure: weights @ values for measure, values in outcomes.items()}
    guesses = dict(rates)
    truth = guesses.pop("verification")
    guesses["hindsight_constant"] = truth.mean(axis=1, keepdims=True)
    misses = {name: np.abs(guess - truth).mean(axis=1) for name, guess in guesses.items()}
    return {
        "error_rates": {
            name: {measure: percent(rate[0, column]) for measure, rate in rates.items()}
            for column, name in enumerate(localizers)
        },
        "error_rate_intervals": {
            name: {measure: _interval(rate[1:, column]) for measure, rate in rates.items()}
            for column, name in enumerate(localizers)
        },
        "mean_absolute_error": {name: percent(miss[0]) for name, miss in misses.items()},
        "mean_absolute_error_intervals": {name: _interval(m[1:]) for name, m in misses.items()},
    }


def percent(share: float | np.floating) -> float:
    return round(100 * float(share), 2)


def _interval(resampled: Floats) -> list[float]:
    return [percent(end) for end in np.quantile(resampled, [0.025, 0.975])]
