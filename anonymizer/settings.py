"""Every option of a run, checked once."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from anonymizer.core.places import Point, Spelling, Zone
from anonymizer.errors import SettingsError

if TYPE_CHECKING:
    from anonymizer.analysis.detectors.base import Detector

Style = Literal["blur", "pixelate", "solid"]
StreamFormat = Literal["matroska", "mpegts", "mp4"]
Rule = Literal["paper", "joint"]

DEFAULT_COST_RATIO = 3.0
MOST_MASK_SCALE = 10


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
        for name in ("calibration", "models"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).absolute())
        if self.cost_ratio is not None:
            _require_between("the cost ratio", self.cost_ratio, 1, math.inf)
        if self.mask_scale is not None:
            _require_between("the mask scale", self.mask_scale, 1, MOST_MASK_SCALE)
        for name, kind in (("keep", Point), ("zone", Zone)):
            object.__setattr__(
                self, name, [str(kind.parse(s)) for s in _listed(getattr(self, name))]
            )
        if not self.target_names:
            raise SettingsError("no target was chosen")
        if self.crf is not None:
            _require_between("the CRF", self.crf, 0, 63)
        if self.workers is not None:
            _require_between("the number of workers", self.workers, 1, 1024)
        if self.style not in get_args(Style):
            raise SettingsError(f"the style must be one of {get_args(Style)}, not {self.style!r}")
        if self.format not in (None, *get_args(StreamFormat)):
            raise SettingsError(
                f"the format must be one of {get_args(StreamFormat)}, not {self.format!r}"
            )
        if not re.fullmatch(r"#?[0-9a-fA-F]{6}", str(self.color)):
            raise SettingsError(f"the color must be six hex digits, RRGGBB, not {self.color!r}")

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
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: str(v) if isinstance(v, Path) else v for name, v in values.items()}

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


def _require_between(what: str, value: float, least: float, most: float) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and least <= value <= most):
        span = f"from {least} to {most}" if math.isfinite(most) else f"of at least {least}"
        raise SettingsError(f"{what} must be a finite number {span}, not {value!r}")
