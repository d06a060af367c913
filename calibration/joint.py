"""Joint calibration: one logistic model of what all the detectors say of a candidate together.

The paper's rule counts the prior once per detector, takes detectors as independent, and lets a
silent one veto the rest. Fitting how much each adds, given the others, mends all three.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from anonymizer.analysis.evidence.calibration import Calibration, JointWeights, size_basis
from anonymizer.analysis.evidence.fusion import Fusion
from anonymizer.core.boxes import Floats, areas, intersection, iou, sizes
from calibration.datasets.photo import LabelledPhoto
from calibration.detections import Examined

SIZES_PX = [10.0, 20.0, 48.0, 160.0]
FACE_IOU, WITHIN = 0.3, 0.6
SMOOTHNESS, SHRINKAGE = 1.0, 0.05  # Penalties that keep rare sizes close to their neighbours.


def fit_joint(
    examined: Sequence[Examined], paper: Calibration, names: list[str], *, closely: bool
) -> JointWeights:
    fusion = Fusion(paper, names)
    rows, labels = [], []
    for photo in examined:
        candidates = fusion.candidates(photo.found, only_alike=True)
        is_face, counts = label_candidates(candidates.xyxy, photo.truth)
        basis = size_basis(sizes(candidates.xyxy), SIZES_PX)
        rows.append((fusion.joint_features(candidates).T[:, :, None] * basis[:, None])[counts])
        labels.append(is_face[counts])
    fitted, covariances = _fit_logistic(np.concatenate(rows), np.concatenate(labels))
    prior, company, *rest = fitted.round(4).tolist()
    bonus, gain = rest[: len(names)], rest[len(names) :]
    return JointWeights(
        names, closely, SIZES_PX, prior, company, bonus, gain, covariances.round(5).tolist()
    )


def label_candidates(
    xyxy: Floats, truth: LabelledPhoto
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which candidates are the best match of a face, and which are worth learning from.

    Covering a doubtful face is neither right nor wrong, and nor is covering part of a face twice.
    """
    is_face = np.zeros(len(xyxy), bool)
    overlap = iou(truth.xyxy, xyxy)
    if len(xyxy):
        is_face[overlap.argmax(axis=1)[overlap.max(axis=1) > FACE_IOU]] = True
    on_doubtful = overlap[truth.doubtful].max(axis=0, initial=0) > FACE_IOU
    within = intersection(truth.xyxy[:, None], xyxy).max(axis=0, initial=0) > WITHIN * areas(xyxy)
    return is_face, ~on_doubtful & (is_face | ~within)


def _fit_logistic(features: Floats, labels: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Weights `(features, sizes)`, and their covariances at each size by Laplace's method.

    Only the prior's may be negative, so firing never harms.
    """
    shape = features.shape[1:]
    design = features.reshape(len(features), -1)
    differences = np.diff(np.eye(shape[1]), axis=0)
    penalty = SMOOTHNESS * differences.T @ differences + SHRINKAGE * np.eye(shape[1])

    def loss(flat: Floats) -> tuple[float, Floats]:
        logits = design @ flat
        pull = (flat.reshape(shape) @ penalty).ravel()
        value = np.logaddexp(0, logits).sum() - logits[labels].sum() + flat @ pull / 2
        return value, (expit(logits) - labels) @ design + pull

    bounds = [(None if index < shape[1] else 0, None) for index in range(design.shape[1])]
    best = minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds, method="L-BFGS-B")
    chance = expit(design @ best.x)
    information = design.T * (chance * (1 - chance)) @ design + np.kron(np.eye(shape[0]), penalty)
    covariances = np.einsum("asbs->sab", np.linalg.inv(information).reshape(shape * 2))
    return np.asarray(best.x).reshape(shape), covariances
