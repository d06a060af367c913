"""Measures of a localization error. Eyes are `(..., 2, 2)`: the picture's left, its right; x, y."""

import numpy as np

from anonymizer.core.boxes import Floats

JESORSKY_LIMIT = 0.25
PERFECT = (0.0, 0.0, 1.0)


def jesorsky(true: Floats, estimated: Floats) -> Floats:
    """The worse eye's error, in eye distances."""
    return np.asarray(np.abs(_complex(estimated) - _complex(true)).max(axis=-1) / distance(true))


def jesorsky_fails(true: Floats, estimated: Floats) -> Floats:
    """1 where the face was located badly or, with NaN for its eyes, not at all."""
    return 1.0 - (jesorsky(true, estimated) < JESORSKY_LIMIT)


def popovici(true: Floats, estimated: Floats) -> Floats:
    """`(..., 3)`: dx along the true eye line, dy down from it, and the ratio of scales ds."""
    shift = (_complex(estimated) - _complex(true)).mean(axis=-1) / _eye_line(true)
    return np.stack([shift.real, shift.imag, distance(estimated) / distance(true)], axis=-1)


def rotation_degrees(true: Floats, estimated: Floats) -> Floats:
    turn = _eye_line(estimated) * _eye_line(true).conj()
    return np.asarray(np.degrees(np.angle(turn)))


def perturb(true: Floats, errors: Floats) -> Floats:
    """The eyes that have the given dx, dy and ds, and no error of rotation."""
    dx, dy, ds = np.moveaxis(errors, -1, 0)
    line = _eye_line(true)
    middle = _complex(true).mean(axis=-1) + line * (dx + 1j * dy)
    eyes = middle[..., None] + (line * ds)[..., None] * np.array([-0.5, 0.5])
    return np.stack([eyes.real, eyes.imag], axis=-1)


def distance(eyes: Floats) -> Floats:
    return np.asarray(np.abs(_eye_line(eyes)))


def _complex(points: Floats) -> np.ndarray:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def _eye_line(eyes: Floats) -> np.ndarray:
    return _complex(eyes[..., 1, :] - eyes[..., 0, :])
