"""Likelihood-based evidential logistic calibration (Xu et al., as used by Minary et al., 2016).

The relative likelihood of the logistic parameters is a contour function. Each of its level sets
bounds the probability of a face at a given score; belief and plausibility are the means of those
bounds over all levels. The level sets are traced once, and then serve every score.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln, expit, xlog1py, xlogy

from anonymizer.core.boxes import Floats

LEVELS, ANGLES, DEEPEST_LEVEL = 48, 256, 6.0
NEWTON_STEPS, TOLERANCE = 100, 1e-7
VACUOUS = (0.0, 0.0, 1.0)


def calibrate(
    scores: ArrayLike, labels: ArrayLike, queries: ArrayLike, weights: ArrayLike = 1.0
) -> Floats:
    """The mass at each query score, `(queries, 3)`. A weight of 3 counts as three samples."""
    scores, queries = np.asarray(scores, float), np.asarray(queries, float)
    is_face = np.asarray(labels, bool)
    weights = np.broadcast_to(weights, scores.shape)
    faces = weights[is_face].sum()
    others = weights[~is_face].sum()
    platt_targets = np.where(is_face, (faces + 1) / (faces + 2), 1 / (others + 2))

    used = weights > 0
    distinct, group = np.unique(scores[used], return_inverse=True)
    trials = np.bincount(group, weights[used]).astype(float)
    successes = np.bincount(group, (weights * platt_targets)[used]).astype(float)
    if len(distinct) < 2:
        masses = np.tile(VACUOUS, (len(queries), 1))
        if len(distinct):
            masses[queries == distinct[0]] = _binomial_mass(successes[0], trials[0])
        return masses

    mean, spread = distinct.mean(), distinct.std()
    likelihood = _Likelihood((distinct - mean) / spread, successes, trials)
    boundaries, level_weights = likelihood.level_sets()
    logits = boundaries @ np.array([np.ones(len(queries)), (queries - mean) / spread])
    low, high = logits.min(axis=1), logits.max(axis=1)
    face = level_weights @ expit(low)
    ground = level_weights @ expit(-high)
    # Subtracting face and ground from 1 would lose a small remainder to rounding.
    unknown = level_weights @ (expit(high) * expit(-low) * -np.expm1(low - high))
    return np.column_stack([ground, face, unknown])


def _binomial_mass(successes: float, trials: float) -> Floats:
    """With one score there is no slope, and the contour is an incomplete beta function."""
    rate, failures = successes / trials, trials - successes
    peak = xlogy(successes, rate) + xlog1py(failures, -rate)
    unknown = np.exp(betaln(successes + 1, failures + 1) - peak)
    face = rate - unknown * betainc(successes + 1, failures + 1, rate)
    return np.array([1 - face - unknown, face, unknown])


class _Likelihood:
    """Of an intercept and a slope, which are the last axis of `theta`."""

    def __init__(self, scores: Floats, successes: Floats, trials: Floats) -> None:
        self._design = np.array([np.ones(len(scores)), scores])
        self._successes, self._trials = successes, trials

    def log(self, theta: Floats) -> Floats:
        logits = theta @ self._design
        return np.asarray(logits @ self._successes - np.logaddexp(0, logits) @ self._trials)

    def gradient(self, theta: Floats) -> Floats:
        surprise = self._successes - self._trials * expit(theta @ self._design)
        return np.asarray(surprise @ self._design.T)

    def information(self, theta: Floats) -> Floats:
        chance = expit(theta @ self._design)
        return np.asarray(self._design * (self._trials * chance * (1 - chance)) @ self._design.T)

    def maximum(self) -> Floats:
        theta = np.zeros(2)
        for _ in range(NEWTON_STEPS):
            step = np.linalg.solve(self.information(theta), self.gradient(theta))
            while self.log(theta + step) < self.log(theta):
                step /= 2
            theta = theta + step
            if np.abs(step).max() < TOLERANCE:
                break
        return theta

    def level_sets(self) -> tuple[Floats, Floats]:
        """Points `(levels, angles, 2)` on each level set's boundary, and each level's weight."""
        best = self.maximum()
        nodes, weights = np.polynomial.legendre.leggauss(LEVELS)
        depths = (nodes + 1) * DEEPEST_LEVEL / 2
        weights = weights * depths * np.exp(-(depths**2) / 2)
        angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)
        whitening = np.linalg.cholesky(np.linalg.inv(self.information(best)))
        directions = (whitening @ [np.cos(angles), np.sin(angles)]).T

        boundaries, stretch = [], np.ones(ANGLES)
        for depth in depths:
            radius = depth * stretch  # The previous level is a close first guess.
            for _ in range(NEWTON_STEPS):
                theta = best + radius[:, None] * directions
                excess = self.log(best) - self.log(theta) - depth**2 / 2
                radius = radius + excess / (self.gradient(theta) * directions).sum(axis=1)
                if np.abs(excess).max() < TOLERANCE:
                    break
            boundaries.append(best + radius[:, None] * directions)
            stretch = radius / depth
        return np.array(boundaries), weights / weights.sum()
