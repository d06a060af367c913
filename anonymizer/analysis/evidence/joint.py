"""The joint rule: one logistic model of all that is known of a candidate, and its ignorance."""

import numpy as np

from anonymizer.analysis.evidence.calibration import JointWeights, size_basis
from anonymizer.core.boxes import Floats, centres, sizes

LIKELY, MOST_COMPANIONS = 0.1, 300
# The level sets of a Gaussian likelihood, as equally weighty depths in standard errors.
DEPTHS = np.sqrt(-2 * np.log((np.arange(8) + 0.5) / 8))


def joint_features(xyxy: Floats, testimony: Floats, lowest: Floats) -> Floats:
    """What the weights multiply: 1, the company, who fired, and how strongly."""
    above, fired = testimony - lowest, ~np.isnan(testimony)
    return np.vstack([np.ones(len(xyxy)), _company(xyxy, testimony), fired, np.nan_to_num(above)])


def _company(xyxy: Floats, testimony: Floats) -> Floats:
    """The log count of likely faces of like size at like height: people stand and sit in rows."""
    chance = np.nan_to_num(1 / (1 + np.exp(-testimony))).mean(axis=0) ** 2
    others = np.argsort(-chance)[: min(np.count_nonzero(chance > LIKELY), MOST_COMPANIONS)]
    size, (x, y) = sizes(xyxy)[:, None], centres(xyxy).T[..., None]
    across, down = np.abs(x - x[others].T) / size, np.abs(y - y[others].T) / size
    likeness = np.exp(-3 * np.log(size / size[others].T) ** 2 - down / 1.5)
    return np.log1p((likeness * (np.maximum(across, down) > 0.7)) @ chance[others])


class JointRule:
    def __init__(self, weights: JointWeights) -> None:
        self._sizes_px, self._covariances = weights.sizes_px, np.array(weights.covariances)
        self._weights = np.array([weights.prior, weights.company, *weights.bonus, *weights.gain])

    def evidence(self, xyxy: Floats, features: Floats) -> Floats:
        """The log ratio of the plausibilities. The less the fit knew, the nearer it is to 0."""
        basis = size_basis(sizes(xyxy), self._sizes_px).T
        log_odds = (self._weights @ basis * features).sum(axis=0)
        if not len(self._covariances):
            return np.asarray(log_odds)
        variance = ((self._covariances @ features * features).sum(axis=1) * basis).sum(axis=0)
        slack = DEPTHS[:, None] * np.sqrt(variance.clip(0))
        face, ground = (
            np.logaddexp.reduce(-np.logaddexp(0, against - slack), axis=0)
            for against in (-log_odds, log_odds)
        )
        return np.asarray(face - ground)
