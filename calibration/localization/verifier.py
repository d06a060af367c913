"""Face verification with a world GMM whose means are adapted to each client."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from anonymizer.core.boxes import Floats, Indices
from calibration.localization.eyes import Portrait
from calibration.localization.features import describe

COMPONENTS, RELEVANCE, EM_STEPS = 128, 4.0, 30


class World:
    """A client model is a matrix that turns `[features, 1]` into each component's log density."""

    def __init__(self, portraits: Sequence[Portrait], seed: int) -> None:
        blocks = np.vstack([describe(portrait.rgb, portrait.eyes) for portrait in portraits])
        self._mixture = GaussianMixture(
            COMPONENTS,
            covariance_type="diag",
            reg_covar=1.0,  # Flat blocks would otherwise collapse a component.
            max_iter=EM_STEPS,
            init_params="k-means++",
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._mixture.fit(blocks)
        self._precisions = self._mixture.precisions_.astype(np.float32)
        self._model = self._model_of(self._mixture.means_)

    def statistics(self, features: Floats) -> Floats:
        """Per component, the sum of its blocks and their number. They add up over photos."""
        return np.asarray(self._mixture.predict_proba(features).T @ _with_ones(features))

    def adapt(self, statistics: Floats) -> Floats:
        sums, counts = statistics[:, :-1], statistics[:, -1:]
        return self._model_of((sums + RELEVANCE * self._mixture.means_) / (counts + RELEVANCE))

    def scores(self, features: Floats, clients: Floats) -> Floats:
        """The mean log-likelihood ratio of each client model against the world."""
        models = np.concatenate([self._model[None], clients])
        densities = models @ _with_ones(features).T - self._precisions @ features.T**2 / 2
        peak = densities.max(axis=1, keepdims=True)
        densities -= peak
        # The floor keeps clear of denormal numbers, which are slow.
        total = np.exp(np.maximum(densities, -60, out=densities), out=densities).sum(axis=1)
        likelihoods = (np.log(total) + peak[:, 0]).mean(axis=1)
        return np.asarray(likelihoods[1:] - likelihoods[0])

    def _model_of(self, means: Floats) -> Floats:
        precisions = self._precisions
        constant = (np.log(precisions) - means**2 * precisions).sum(axis=1) / 2
        constant += np.log(self._mixture.weights_)
        return np.column_stack([means * precisions, constant]).astype(np.float32)


class Group:
    """Subjects who claim each other's identities. Enrolment uses the true eyes.

    Every photo serves as an access, against a model of all its subject's other photos.
    """

    def __init__(self, world: World, portraits: Sequence[Portrait]) -> None:
        self._world, self.portraits = world, portraits
        self.subjects = np.unique([p.subject for p in portraits], return_inverse=True)[1]
        self.eyes = np.array([portrait.eyes for portrait in portraits])
        each = np.array([world.statistics(describe(p.rgb, p.eyes)) for p in portraits])
        self._models = np.array(
            [
                world.adapt(each[self.subjects == subject].sum(axis=0) - own)
                for subject, own in zip(self.subjects, each, strict=True)
            ]
        )

    def victims(self, photo: int, count: int, rng: Generator) -> Indices:
        """Models of other subjects, for the photo to claim falsely."""
        return rng.choice(np.flatnonzero(self.subjects != self.subjects[photo]), count)

    def scores(self, photo: int, features: Floats, victims: Indices) -> Floats:
        """Of the true claim, and then of each false one."""
        return self._world.scores(features, self._models[[photo, *victims]])


def equal_error_threshold(group: Group, false_claims: int, rng: Generator) -> float:
    scores = np.array(
        [
            group.scores(n, describe(p.rgb, p.eyes), group.victims(n, false_claims, rng))
            for n, p in enumerate(group.portraits)
        ]
    )
    clients = np.sort(scores[:, 0])
    impostors = np.sort(scores[:, 1:], axis=None)
    rejected = np.searchsorted(clients, impostors) / len(clients)
    accepted = 1 - np.arange(len(impostors)) / len(impostors)
    return float(impostors[np.abs(rejected - accepted).argmin()])


def _with_ones(features: Floats) -> Floats:
    return np.hstack([features, np.ones((len(features), 1), features.dtype)])
