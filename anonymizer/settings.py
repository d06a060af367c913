"""Every option of a run, checked once."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from anonymizer.errors import SettingsError

if TYPE_CHECKING:
    from anonymizer.analysis.detectors.base import Detector

Style = Literal["blur", "pixelate", "solid"]
StreamFormat = Literal["matroska", "mpegts", "mp4"]
Rule = Literal["paper", "joint"]

DEFAULT_COST_RATIO = 3.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The command's options under the same names; `docs/usage.md` describes each."""

    cost_ratio: float | None = None  # Unset, it is a plan's own, or else the default.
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
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.color.removeprefix("#"))
        return red, green, blue


def _require_between(what: str, value: float, least: float, most: float) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and least <= value <= most):
        span = f"from {least} to {most}" if math.isfinite(most) else f"of at least {least}"
        raise SettingsError(f"{what} must be a finite number {span}, not {value!r}")
