"""The whole study: verifier, perturbed accesses, surrogates, real localizers, and mask margins."""

import json
import math
import timeit
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from anonymizer.core.atomic import write_whole
from anonymizer.core.boxes import Floats
from calibration.localization import localizers, plots, tables
from calibration.localization.eyes import Portrait
from calibration.localization.features import describe
from calibration.localization.learning import Accesses, Experiment, learn, perturbed_accesses
from calibration.localization.localizers import EyeTemplate
from calibration.localization.masks import TrueBox, default_margin, residual_recognition
from calibration.localization.measures import perturb, popovici
from calibration.localization.surrogate import METHODS, Surrogate, verification_error
from calibration.localization.verifier import Group, World, equal_error_threshold

HALVES = ("first_half", "second_half")
SHARES = {"world": 0.17, "development": 0.13, **dict.fromkeys(HALVES, 0.35)}
CHANCE_ERROR = 0.5
FALSE_CLAIMS = 20  # Per photo, where an error rate is measured rather than learned.
MASK_ACCESS_SHARE = 0.4  # Painting is slow, and that surface is smoother.
TRUE_EYES = "true eyes"

VERIFICATION = Experiment(
    "verification",
    (-1, -1, 0.5),
    (1, 1, 1.5),
    lambda portrait, error: describe(portrait.rgb, perturb(portrait.eyes, error)),
)


def run_study(
    portraits: Sequence[Portrait], folder: Path, accesses: int, seed: int
) -> dict[str, Any]:
    """Write the plots, both surrogates and `results.json`, and return the results.

    Each half of the subjects is tested with a surrogate learned from the other half alone. The
    surrogates that are saved learn from both.
    """
    rng = np.random.default_rng(seed)
    parts = split_by_subject(portraits, rng)
    world = World(parts["world"], seed)
    threshold = equal_error_threshold(Group(world, parts["development"]), FALSE_CLAIMS, rng)
    groups = [Group(world, parts[name]) for name in HALVES]
    per_photo = math.ceil(accesses / 2 / sum(len(group.portraits) for group in groups))
    sampled = [perturbed_accesses(VERIFICATION, g, threshold, per_photo, rng) for g in groups]

    finders, known = localizers.detectors(), parts["world"]
    known_eyes = np.array([portrait.eyes for portrait in known])
    known_boxes = {name: localizers.best_boxes(name, find, known) for name, find in finders.items()}
    templates = {name: EyeTemplate.fit(boxes, known_eyes) for name, boxes in known_boxes.items()}
    halves = [_Half.measure(group, finders, templates, threshold, seed) for group in groups]
    tests = [
        half.outcomes(learn(VERIFICATION, other_accesses, rng), other)
        for half, other, other_accesses in zip(halves, halves[::-1], sampled[::-1], strict=True)
    ]

    everything = Accesses.join(sampled)
    surrogate = learn(VERIFICATION, everything, rng)
    eyes = np.concatenate([group.eyes for group in groups])
    estimates = _joined([half.estimates for half in halves])
    accepted = _joined([half.accepted for half in halves])
    subjects = np.concatenate(
        [groups[0].subjects, groups[0].subjects.max() + 1 + groups[1].subjects]
    )

    true_box = TrueBox.fit(known_boxes[localizers.BUNDLED], known_eyes)
    masking = true_box.experiment()
    masks_per_photo = math.ceil(per_photo * MASK_ACCESS_SHARE)
    masked = [perturbed_accesses(masking, g, threshold, masks_per_photo, rng) for g in groups]
    mask_surrogate = learn(masking, Accesses.join(masked), rng)
    boxes = np.concatenate([half.bundled_boxes for half in halves])
    uncovered = accepted[TRUE_EYES].mean(axis=0)

    results = {
        "seed": seed,
        "subjects": {name: len({p.subject for p in part}) for name, part in parts.items()},
        "perturbed_accesses": everything.accepted.size,
        "threshold": threshold,
        "neighbours": surrogate.neighbours,
        "hidden_units": len(surrogate.mlp.output) - 1,
        **tables.compare(list(estimates), _joined(tests), subjects, rng),
        "mean_absolute_error_by_half": [
            tables.compare(list(estimates), test, group.subjects, rng)["mean_absolute_error"]
            for test, group in zip(tests, groups, strict=True)
        ],
        "localizers": {
            name: tables.describe_errors(eyes, estimates[name])
            | {
                "false_rejection": tables.percent(1 - accepted[name][:, 0].mean()),
                "false_acceptance": tables.percent(accepted[name][:, 1].mean()),
            }
            for name in estimates
        },
        "times_faster_than_verifier": _speed_ups(surrogate, groups[0]),
        "mask": residual_recognition(
            mask_surrogate,
            true_box.errors_of(boxes, eyes),
            uncovered,
            default_margin(boxes, portraits[0].rgb.shape[1::-1]),
        ),
    }
    surrogate.save(folder / "surrogate.json")
    mask_surrogate.save(folder / "mask-surrogate.json")
    plots.plot_study(results, everything, surrogate, folder)
    write_whole(folder / "results.json", json.dumps(results, indent=1).encode())
    return results


@dataclass(frozen=True)
class _Half:
    """By localizer: the eyes that it finds in a group's photos, and what the verifier accepts."""

    eyes: Floats
    estimates: dict[str, Floats]
    accepted: dict[str, Floats]
    bundled_boxes: Floats

    @classmethod
    def measure(
        cls,
        group: Group,
        finders: dict[str, localizers.Find],
        templates: dict[str, EyeTemplate],
        threshold: float,
        seed: int,
    ) -> Self:
        boxes = {n: localizers.best_boxes(n, find, group.portraits) for n, find in finders.items()}
        estimates = {TRUE_EYES: group.eyes} | {n: templates[n].eyes_in(boxes[n]) for n in boxes}
        accepted = {name: _verify(group, eyes, threshold, seed) for name, eyes in estimates.items()}
        return cls(group.eyes, estimates, accepted, boxes[localizers.BUNDLED])

    def outcomes(self, surrogate: Surrogate, other: Self) -> dict[str, Floats]:
        """By measure, `(photos, localizers)`. Nothing but the truth is learned from this half."""
        columns = [tables.predictions(surrogate, self.eyes, e) for e in self.estimates.values()]
        outcomes = {m: np.column_stack([column[m] for column in columns]) for m in columns[0]}
        floor = verification_error(other.accepted[TRUE_EYES]).mean()
        return outcomes | {
            "rescaled_jesorsky": floor + (CHANCE_ERROR - floor) * outcomes["jesorsky"],
            "verification": verification_error(np.stack(list(self.accepted.values()), axis=1)),
        }


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def split_by_subject(portraits: Sequence[Portrait], rng: Generator) -> dict[str, list[Portrait]]:
    subjects = rng.permutation(sorted({portrait.subject for portrait in portraits}))
    ends = (np.cumsum(list(SHARES.values())) * len(subjects)).round().astype(int)
    groups = (set(group) for group in np.split(subjects, ends[:-1]))
    return {
        name: [portrait for portrait in portraits if portrait.subject in group]
        for name, group in zip(SHARES, groups, strict=True)
    }


def _verify(group: Group, eyes: Floats, threshold: float, seed: int) -> Floats:
    """Per photo, whether its true claim is accepted, and the share of its false ones that are."""
    rng = np.random.default_rng(seed)  # Every localizer meets the same false claims.
    accepted = np.zeros((len(eyes), 2))
    for photo, portrait in enumerate(group.portraits):
        victims = group.victims(photo, FALSE_CLAIMS, rng)
        if np.isfinite(eyes[photo]).all():
            passed = group.scores(photo, describe(portrait.rgb, eyes[photo]), victims) >= threshold
            accepted[photo] = passed[0], passed[1:].mean()
    return accepted


def _speed_ups(surrogate: Surrogate, group: Group) -> dict[str, int]:
    """Against one claim per photo, with the photos decoded and the models enrolled already."""

    def verify() -> None:
        for photo, portrait in enumerate(group.portraits):
            group.scores(photo, describe(portrait.rgb, portrait.eyes), np.empty(0, int))

    def predict(method: Any) -> None:
        surrogate.acceptance(popovici(group.eyes, group.eyes), method)

    slow = min(timeit.repeat(verify, number=1, repeat=3))
    return {m: int(slow / min(timeit.repeat(partial(predict, m), number=1))) for m in METHODS}
