"""Checks of the values that a user gives to options. Each error names the option."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path
from reprlib import repr as short
from typing import Any

from anonymizer.errors import SettingsError


def suggestion(given: str, known: Iterable[str]) -> str:
    """The end of a message, which offers the nearest known word if any is near."""
    nearest = get_close_matches(given.strip().lower(), list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def require_switch(name: str, value: Any) -> None:
    """Nothing else passes for one, since the text "false" would count as true."""
    if not isinstance(value, bool):
        raise _wrong(name, "true or false", value, _unquoted(value, "true|false"))


def require_text(name: str, value: Any) -> None:
    if not isinstance(value, str):
        raise _wrong(name, "text, in quotes", value)


def as_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not (isinstance(value, str) and value.lower() in choices):
        raise _wrong(name, f"one of {', '.join(choices)}", value, suggestion(str(value), choices))
    return value.lower()


def require_number(
    name: str, value: Any, least: float, most: float = math.inf, *, whole: bool = False
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value < 1e300):
        span = f"from {least} to {most}" if math.isfinite(most) else f"of at least {least}"
        raise _wrong(
            name,
            f"a {'whole' if whole else 'finite'} number {span}",
            value,
            _unquoted(value, r"[\d.]+"),
        )


def as_path(name: str, value: Any) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise _wrong(name, "a path", value)
    return Path(text)


def _unquoted(value: Any, pattern: str) -> str:
    is_meant = isinstance(value, str) and re.fullmatch(pattern, value.lower())
    return f"; did you mean {value.lower()}, without quotes?" if is_meant else ""


def _wrong(name: str, wanted: str, value: Any, hint: str = "") -> SettingsError:
    given = f"the text {short(value)}" if isinstance(value, str) else short(value)
    return SettingsError(f"{name} must be {wanted}, not {given}{hint}")
