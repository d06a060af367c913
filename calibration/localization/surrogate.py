"""A fitted surrogate: from dx, dy and ds, the chances that clients and impostors pass."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct
from scipy.ndimage import map_coordinates

from anonymizer.core.atomic import write_whole
from anonymizer.core.boxes import Floats
from anonymizer.core.stored import read_document
from anonymizer.errors import InputError

FORMAT, VERSION = "anonymizer-surrogate", 1
CLIENT_SHARE = 1170 / 2730  # Of the accesses in the paper's protocol.

type Method = Literal["knn", "mlp"]
METHODS: tuple[Method, ...] = ("knn", "mlp")
type Task = Literal["verification", "mask"]
type Triple = tuple[float, float, float]
type Chance = Annotated[float, Meta(ge=0, le=1)]


class Perceptron(Struct, frozen=True):
    """One hidden layer of tanh units. The last row of each matrix is its bias."""

    hidden: list[list[float]]
    output: list[tuple[float, float]]

    def __post_init__(self) -> None:
        if [len(row) for row in self.hidden] != [len(self.output) - 1] * 4:
            raise ValueError("the perceptron's layers do not fit each other")

    def __call__(self, points: Floats) -> Floats:
        hidden, output = np.array(self.hidden), np.array(self.output)
        return np.asarray(
            (np.tanh(points @ hidden[:-1] + hidden[-1]) @ output[:-1] + output[-1]).clip(0, 1)
        )


class Surrogate(Struct, frozen=True, kw_only=True, dict=True):
    """Both models work on errors scaled so that `low` is -1 and `high` is 1.

    The nearest-neighbour means are tabulated on an even grid, which is smaller than the samples
    and far faster to ask.
    """

    format: str = FORMAT
    version: int = VERSION
    task: Task
    low: Triple
    high: Triple
    neighbours: int
    grid_side: Annotated[int, Meta(ge=2)]
    knn: list[tuple[Chance, Chance]]
    mlp: Perceptron

    def __post_init__(self) -> None:
        if len(self.knn) != self.grid_side**3 or (np.subtract(self.high, self.low) <= 0).any():
            raise ValueError("the grid or its range is not whole")

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls, FORMAT, VERSION, InputError)

    def save(self, path: Path) -> None:
        write_whole(path, msgspec.json.encode(self))

    def acceptance(self, errors: Floats, method: Method) -> Floats:
        """`(n, 2)`. Errors out of range are clamped. NaN is a missed face, which is rejected."""
        missed = np.isnan(errors).any(axis=1)
        points = np.nan_to_num(scaled(errors, self.low, self.high)).clip(-1, 1)
        if method == "mlp":
            chances = self.mlp(points)
        else:
            cells = (points.T + 1) / 2 * (self.grid_side - 1)
            chances = np.column_stack([map_coordinates(g, cells, order=1) for g in self._grids])
        chances[missed] = 0
        return chances

    def out_of_range(self, errors: Floats) -> int:
        return int((np.abs(scaled(errors, self.low, self.high)) > 1).any(axis=1).sum())

    @cached_property
    def _grids(self) -> Floats:
        return np.array(self.knn).T.reshape(2, *[self.grid_side] * 3)


def scaled(errors: Floats, low: Triple, high: Triple) -> Floats:
    return np.asarray(2 * (errors - low) / np.subtract(high, low) - 1)


def verification_error(acceptance: Floats) -> Floats:
    """False rejections and false acceptances, pooled in the paper's mix of accesses."""
    return CLIENT_SHARE * (1 - acceptance[..., 0]) + (1 - CLIENT_SHARE) * acceptance[..., 1]
