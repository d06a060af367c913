"""Every option of a run, checked once."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from anonymizer.core import values
from anonymizer.core.places import Point, Spelling, Zone
from anonymizer.errors import SettingsError

if TYPE_CHECKING:
    from anonymizer.analysis.detectors.base import Detector

# Plain aliases, since typer and `get_args` read their choices.
Style = Literal["blur", "pixelate", "solid"]
StreamFormat = Literal["matroska", "mpegts", "mp4"]
Rule = Literal["paper", "joint"]

DEFAULT_COST_RATIO = 3.0
MOST_MASK_SCALE = 10
RANGES = {
    "cost_ratio": (1, math.inf),
    "mask_scale": (1, MOST_MASK_SCALE),
    "crf": (0, 63),
    "workers": (1, 1024),
}
PATHS = ("calibration", "models")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The command's options under the same names; `docs/usage.md` describes each."""

    cost_ratio: float | None = None  # Unset, it is a plan's own, or else the default.
    mask_scale: float | None = None  # Likewise, or else 1.
    targets: str | Sequence[str] | None = None  # Likewise, or else faces.
    keep: Sequence[Spelling] = ()
    zone: Sequence[Spelling] = ()
    detectors: str | Sequence[str | Detector] = "default"
    calibration: Path | None = None
    models: Path | None = None
    device: str = "auto"
    style: Style = "blur"
    color: str = "000000"
    format: StreamFormat | None = None
    codec: str | None = None
    crf: float | None = None
    preset: str | None = None
    audio: bool = True
    keep_metadata: bool = False
    keep_gps: bool = False
    detect_only: bool = False
    salvage: bool = False
    overwrite: bool = False
    workers: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name in PATHS:
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, values.as_path(name, path).absolute())
        for name, kind in (("keep", Point), ("zone", Zone)):
            spellings = [str(kind.parse(spelling)) for spelling in _listed(getattr(self, name))]
            object.__setattr__(self, name, spellings)
        self._check_numbers()
        self._check_words()
        for option in fields(self):
            if isinstance(option.default, bool):
                values.require_switch(option.name, getattr(self, option.name))

    def _check_numbers(self) -> None:
        for name, (least, most) in RANGES.items():
            if (number := getattr(self, name)) is not None:
                values.require_number(name, number, least, most, whole=name == "workers")
                # NumPy's numbers cannot be written to a report.
                object.__setattr__(self, name, (int if name == "workers" else float)(number))

    def _check_words(self) -> None:
        for name in ("codec", "preset", "cluster"):
            if (text := getattr(self, name)) is not None:
                values.require_text(name, text)
        values.require_text("device", self.device)
        values.require_text("color", self.color)
        if not re.fullmatch(r"#?[0-9a-fA-F]{6}", self.color):
            raise SettingsError(f"color must be six hex digits, RRGGBB, not {self.color!r}")
        object.__setattr__(self, "style", values.as_choice("style", self.style, get_args(Style)))
        if self.format is not None:
            container = values.as_choice("format", self.format, get_args(StreamFormat))
            object.__setattr__(self, "format", container)
        if not _is_list(self.detectors, lambda one: isinstance(one, str) or hasattr(one, "detect")):
            raise SettingsError(f"detectors must be names or detectors, not {self.detectors!r}")
        if self.targets is not None and not _is_list(self.targets, lambda one: type(one) is str):
            raise SettingsError(f"targets must be names, such as 'faces', not {self.targets!r}")
        if not self.target_names:
            raise SettingsError("targets is empty, so nothing would be covered")

    @property
    def ratio(self) -> float:
        return self.cost_ratio or DEFAULT_COST_RATIO

    @property
    def scale(self) -> float:
        return self.mask_scale or 1

    @property
    def target_names(self) -> list[str]:
        targets = "faces" if self.targets is None else self.targets
        names = targets.split(",") if isinstance(targets, str) else targets
        return list(dict.fromkeys(name.strip().lower() for name in names))

    @property
    def points(self) -> list[Point]:
        return [Point.parse(spelling) for spelling in self.keep]

    @property
    def zones(self) -> list[Zone]:
        return [Zone.parse(spelling) for spelling in self.zone]

    def as_json(self) -> dict[str, Any]:
        """Detectors that were passed as objects are left as they are."""
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: str(v) if isinstance(v, Path) else v for name, v in options.items()}

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.color.removeprefix("#"))
        return red, green, blue


def _listed(spellings: Any) -> Sequence[Spelling]:
    """One point or zone may stand for a list of them."""
    if spellings is None:
        return []
    is_list = isinstance(spellings, Sequence) and not isinstance(spellings, str)
    return spellings if is_list and not any(isinstance(s, Real) for s in spellings) else [spellings]


def _is_list(value: Any, is_item: Callable[[Any], bool]) -> bool:
    """Text counts as one, since it may hold names between commas."""
    return isinstance(value, Sequence) and all(map(is_item, value))
