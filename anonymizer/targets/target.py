"""All that sets one kind of thing to hide apart from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from anonymizer.analysis.evidence.stakes import Stakes
from anonymizer.core.boxes import Floats
from anonymizer.core.masks import Shape
from anonymizer.core.regions import Kind, Moment


@dataclass(frozen=True)
class Target:
    """`detectors` is a preset, or None for those that the user chose.

    `calibrations` names the shipped ones, of which the first that holds is used. `outline` takes
    boxes and their staked evidence, and gives the boxes that `shape` must fill to hide them.
    """

    name: str
    kind: Kind
    detectors: str | None
    calibrations: Sequence[str]
    stakes: Stakes
    shape: Shape
    outline: Callable[[Floats, Floats, Moment], Floats]
