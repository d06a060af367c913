"""A frame's own samples, ready to be painted in whatever format they are stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anonymizer.core.boxes import Floats

type Samples = NDArray[Any]

BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)  # Red and blue in luma.


@dataclass(frozen=True)
class Coding:
    """Affine maps between RGB in 0..1 and stored sample values, acting on the last axis."""

    forward: Floats
    offset: Floats
    backward: Floats
    peak: float

    @classmethod
    def _inverting(cls, forward: ArrayLike, offset: ArrayLike, peak: float) -> Self:
        matrix = np.asarray(forward, float)
        return cls(matrix, np.asarray(offset, float), np.linalg.pinv(matrix), peak)

    @classmethod
    def rgb(cls, peak: float, order: tuple[int, ...] = (0, 1, 2)) -> Self:
        return cls._inverting(peak * np.eye(3)[:, order], 0, peak)

    @classmethod
    def grey(cls, peak: float) -> Self:
        forward = peak * luma_weights(BT601)[:, None]
        return cls(forward, np.zeros(1), np.full((1, 3), 1 / peak), peak)

    @classmethod
    def cmyk(cls) -> Self:
        backward = -np.vstack([np.eye(3), np.ones(3)]) / 255
        return cls(-255.0 * np.eye(3, 4), np.array([255.0, 255, 255, 0]), backward, 255)

    @classmethod
    def yuv(cls, bits: int, *, full_range: bool, matrix: tuple[float, float]) -> Self:
        peak, unit = 2**bits - 1, 2 ** (bits - 8)
        luma = luma_weights(matrix)
        blue = ((0, 0, 1) - luma) / (2 - 2 * luma[2])
        red = ((1, 0, 0) - luma) / (2 - 2 * luma[0])
        spans = (peak,) * 3 if full_range else (219 * unit, 224 * unit, 224 * unit)
        offset = (0 if full_range else 16 * unit, 128 * unit, 128 * unit)
        return cls._inverting(np.column_stack([luma, blue, red]) * spans, offset, peak)

    @cached_property
    def black(self) -> Floats:
        return self.from_rgb(np.zeros(3)).astype(np.float32)

    def from_rgb(self, rgb: Floats) -> Floats:
        return np.asarray((rgb @ self.forward + self.offset).clip(0, self.peak))

    def to_rgb(self, samples: Floats) -> Floats:
        return np.asarray(((samples - self.offset) @ self.backward).clip(0, 1))


def luma_weights(matrix: tuple[float, float]) -> Floats:
    red, blue = matrix
    return np.array([red, 1 - red - blue, blue])


@dataclass(frozen=True)
class Canvas:
    """Writable planes `(rows, columns, channels)`, whose channels in turn are those of `coding`.

    Every plane spans the whole picture, which is `width` by `height` in the pixels of boxes.
    """

    planes: list[Samples]
    coding: Coding
    width: int
    height: int
    alpha: Samples | None = None
