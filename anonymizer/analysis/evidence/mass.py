"""Mass functions on the question "is this pixel part of a face?" (Minary et al., 2016).

A mass is the last axis of an array: `(not face, face, unknown)`, summing to 1.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.boxes import Floats

TIE = 1e-12


def no_box_mass(ground_pixels: float, face_pixels: float) -> Floats:
    """What a detector's silence says, from the pixels that it left in no box (binning)."""
    return np.array([ground_pixels, face_pixels, 1]) / (ground_pixels + face_pixels + 1)


def plausibilities(mass: ArrayLike) -> tuple[Floats, Floats]:
    """Of "not face" and of "face"."""
    mass = np.asarray(mass, float)
    return mass[..., 0] + mass[..., 2], mass[..., 1] + mass[..., 2]


def combine(masses: ArrayLike) -> tuple[Floats, Floats]:
    """Dempster's rule over the first axis. Returns the mass and the conflict that was removed."""
    masses = np.asarray(masses, float)
    with np.errstate(divide="ignore"):
        logs = np.log([*plausibilities(masses), masses[..., 2]]).sum(axis=1)
    scale = logs.max(axis=0)
    if np.isinf(scale).any():
        raise ValueError("masses in total conflict cannot be combined")
    ground, face, unknown = np.exp(logs - scale)
    agreement = ground + face - unknown
    mass = np.stack([ground - unknown, face - unknown, unknown], axis=-1) / agreement[..., None]
    return mass, 1 - agreement * np.exp(scale)


def evidence_of(mass: ArrayLike) -> Floats:
    """The log of the plausibility ratio for a face. Under Dempster's rule, these add up."""
    ground, face = plausibilities(mass)
    with np.errstate(divide="ignore"):
        return np.log(face) - np.log(ground)


def should_cover(evidence: ArrayLike, cost_ratio: float) -> NDArray[np.bool_]:
    """Whether covering has the least upper expected cost. Ties cover."""
    return np.asarray(evidence) >= -math.log(cost_ratio) - TIE
