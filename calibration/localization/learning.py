"""Learns a surrogate from perturbed accesses, tuning each model by folds of subjects."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from tqdm import tqdm

from anonymizer.core.boxes import Floats, Indices
from calibration.localization.eyes import Portrait
from calibration.localization.measures import PERFECT
from calibration.localization.surrogate import Perceptron, Surrogate, Task, Triple, scaled
from calibration.localization.verifier import Group

FOLDS, CELLS, GRID_SIDE = 4, 9, 21
NEIGHBOURS = (30, 100, 300, 1000, 2000)
HIDDEN_UNITS = (2, 4, 8, 16, 32)
VALIDATED_PER_FOLD = 2000
# Good localizers all lie where only 2% of even samples fall, so this share is drawn there.
CENTRAL_SHARE, CENTRAL_SPREAD = 0.3, 0.07


@dataclass(frozen=True)
class Experiment:
    """`view` gives the features of a portrait that suffers one error of dx, dy and ds."""

    task: Task
    low: Triple
    high: Triple
    view: Callable[[Portrait, Floats], Floats]


@dataclass(frozen=True)
class Accesses:
    """Each row is two accesses, a client's and an impostor's, and whether each was accepted."""

    errors: Floats
    accepted: Floats
    subjects: Indices

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Subject numbers may repeat between parts: they only keep a subject in one fold."""
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def folds(self, rng: Generator) -> Iterator[tuple[Indices, Indices]]:
        for fold in range(FOLDS):
            held_out = self.subjects % FOLDS == fold
            yield (
                np.flatnonzero(~held_out),
                rng.permutation(np.flatnonzero(held_out))[:VALIDATED_PER_FOLD],
            )


def perturbed_accesses(
    experiment: Experiment, group: Group, threshold: float, per_photo: int, rng: Generator
) -> Accesses:
    low, high = np.array(experiment.low), np.array(experiment.high)
    shape = (len(group.portraits), per_photo, 3)
    central = rng.normal(PERFECT, CENTRAL_SPREAD * (high - low), shape).clip(low, high)
    errors = np.where(
        rng.random((*shape[:2], 1)) < CENTRAL_SHARE, central, rng.uniform(low, high, shape)
    )
    scores = [
        group.scores(photo, experiment.view(portrait, error), victim)
        for photo, portrait in enumerate(
            tqdm(group.portraits, f"{experiment.task} accesses", leave=False, disable=None)
        )
        for error, victim in zip(
            errors[photo], group.victims(photo, per_photo, rng)[:, None], strict=True
        )
    ]
    accepted = 1.0 * (np.array(scores) >= threshold)
    return Accesses(errors.reshape(-1, 3), accepted, group.subjects.repeat(per_photo))


def learn(experiment: Experiment, accesses: Accesses, rng: Generator) -> Surrogate:
    points = scaled(accesses.errors, experiment.low, experiment.high)
    accepted = accesses.accepted
    counts = np.array([count for count in NEIGHBOURS if count <= len(points) / 2])
    knn_loss, mlp_loss = np.zeros(len(counts)), np.zeros(len(HIDDEN_UNITS))
    for known, held in tqdm(
        accesses.folds(rng), "cross-validation", FOLDS, leave=False, disable=None
    ):
        _, nearest = KDTree(points[known]).query(points[held], counts[-1])
        means = accepted[known][nearest].cumsum(axis=1)[:, counts - 1] / counts[:, None]
        knn_loss += ((means - accepted[held, None]) ** 2).mean(axis=(0, 2))
        for index, units in enumerate(HIDDEN_UNITS):
            guess = _perceptron(points[known], accepted[known], units)(points[held])
            mlp_loss[index] += ((guess - accepted[held]) ** 2).mean()

    neighbours = int(counts[knn_loss.argmin()])
    tree = KDTree(points)
    slabs = np.linspace(-1, 1, GRID_SIDE)[np.indices([GRID_SIDE] * 3)].reshape(3, GRID_SIDE, -1)
    table = [
        accepted[tree.query(slab, neighbours)[1]].mean(axis=1) for slab in slabs.transpose(1, 2, 0)
    ]
    return Surrogate(
        task=experiment.task,
        low=experiment.low,
        high=experiment.high,
        neighbours=neighbours,
        grid_side=GRID_SIDE,
        knn=np.vstack(table).round(4).tolist(),
        mlp=_perceptron(points, accepted, HIDDEN_UNITS[mlp_loss.argmin()]),
    )


def cell_means(points: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """The centre of each of the 9 x 9 x 9 cells that has samples, their mean and their number."""
    place = np.minimum((points + 1) / 2 * CELLS, CELLS - 1).astype(int)
    cells, member, counts = np.unique(
        np.ravel_multi_index(tuple(place.T), [CELLS] * 3), return_inverse=True, return_counts=True
    )
    centres = (np.column_stack(np.unravel_index(cells, [CELLS] * 3)) + 0.5) * 2 / CELLS - 1
    sums = np.column_stack([np.bincount(member, column) for column in values.T])
    return centres, sums / counts[:, None], counts.astype(float)


def _perceptron(points: Floats, accepted: Floats, units: int) -> Perceptron:
    centres, means, counts = cell_means(points, accepted)
    model = MLPRegressor(
        hidden_layer_sizes=[units],
        activation="tanh",
        solver="lbfgs",
        max_iter=1000,
        tol=1e-6,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(centres, means, sample_weight=counts / counts.mean())
    hidden, output = (
        np.vstack(layer).tolist() for layer in zip(model.coefs_, model.intercepts_, strict=True)
    )
    return Perceptron(hidden, output)
