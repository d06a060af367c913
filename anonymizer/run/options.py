"""The options of a run, from a caller's keywords and a settings file."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from anonymizer.core.values import as_path, suggestion
from anonymizer.errors import SettingsError
from anonymizer.run.side_files import SideFiles
from anonymizer.settings import PATHS, Settings

SETTINGS = [option.name for option in fields(Settings)]
FILES = [option.name for option in fields(SideFiles)]
MOST_CONFIG_BYTES = 1 << 20
MODELS_VARIABLE = "ANONYMIZER_MODELS"


def read_options(given: Mapping[str, Any]) -> tuple[Settings, SideFiles]:
    """What is given wins over the file named by `config`. An option that is None is not given."""
    _require_known(given, SETTINGS + FILES)
    options = {name: value for name, value in given.items() if value is not None}
    if "config" in options:
        options = _read_config(as_path("config", options["config"])) | options
    if models := os.environ.get(MODELS_VARIABLE):
        options.setdefault("models", models)
    return _parted(options)


def _parted(options: Mapping[str, Any]) -> tuple[Settings, SideFiles]:
    settings = {name: value for name, value in options.items() if name in SETTINGS}
    files = {name: as_path(name, value) for name, value in options.items() if name in FILES}
    return Settings(**settings), SideFiles(**files)


def _require_known(options: Mapping[str, Any], known: list[str]) -> None:
    for name, value in options.items():
        if name in known:
            continue
        if isinstance(value, dict):
            raise SettingsError(f"no option is called {name!r}; options stand under no [heading]")
        hint = suggestion(name, known) or f"; the options are {', '.join(sorted(known))}"
        raise SettingsError(f"no option is called {name!r}{hint}")


def _read_config(path: Path) -> dict[str, Any]:
    try:
        options = _read_toml(path)
        _require_known(options, [name for name in SETTINGS + FILES if name != "config"])
        for name in options.keys() & {*PATHS, *FILES}:
            options[name] = path.parent / _written_path(name, options[name])
        _parted(options)  # Checked alone, so that an error names the file even if a flag wins.
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error
    return options


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # Most runs have no settings file, and need not wait for this.

    try:
        with path.open("rb") as file:
            data = file.read(MOST_CONFIG_BYTES + 1)
        if len(data) > MOST_CONFIG_BYTES:
            raise SettingsError(f"past the limit of {MOST_CONFIG_BYTES:,} bytes for settings")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise SettingsError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise SettingsError("not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"not valid TOML: {error}") from error


def _written_path(name: str, value: Any) -> Path:
    path = as_path(name, value)
    # In TOML's double quotes, the backslash of "out\report.json" makes a carriage return.
    if any(character < " " for character in str(path)):
        raise SettingsError(f"{name} is {value!r}; put a path with backslashes in single quotes")
    return Path(os.path.expanduser(path))
