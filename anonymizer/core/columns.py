"""Tables of named parallel arrays, indexed as NumPy's are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Integers = NDArray[np.int32]


@dataclass(frozen=True)
class Columns:
    """Each array of a subclass has one row per item. Any other field describes all of them."""

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return replace(self, **{name: column[chosen] for name, column in self.columns.items()})

    def followed_by(self, others: Iterable[Self]) -> Self:
        parts = [part.columns for part in (self, *others)]
        if len(parts) == 1:
            return self
        return replace(self, **{n: np.concatenate([part[n] for part in parts]) for n in parts[0]})
