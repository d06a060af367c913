"""Which models found a file's regions, and how often those were measured to miss."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from anonymizer.analysis.analyser import Analyser
from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.core import program
from anonymizer.errors import InputError
from anonymizer.plan.file_plan import FilePlan, fingerprint

MISS_RATES = PACKAGE_DATA / "miss-rates.json"


class Models(Struct, frozen=True):
    """The search for one kind of thing.

    `detectors` gives each one's version: the SHA-256 of its weights, or else its settings.
    `calibration_sha256` is that of a user's own calibration, and None for the shipped one.
    """

    kind: str
    detectors: dict[str, str]
    calibration_sha256: str | None
    program_version: str


class MissRate(Struct, frozen=True, forbid_unknown_fields=True):
    """The share left exposed in a test, with the shipped calibration."""

    kind: str
    detectors: list[str]
    cost_ratio: float
    measured_on: str
    exposed_percent: Annotated[float, Meta(ge=0, le=100)]


def models_of(analyser: Analyser, calibration: Path | None) -> list[Models]:
    return [
        Models(
            search.kind.noun,
            {
                detector.name: str(detector.settings.get("weights", dict(detector.settings)))
                for detector in search.ensemble.detectors
            },
            fingerprint(calibration) if calibration and search.has_own_calibration else None,
            program.VERSION,
        )
        for search in analyser.searches
    ]


def stored(models: list[Models]) -> str:
    return msgspec.json.encode(models).decode()


def models_in(plan: FilePlan) -> list[Models]:
    """Empty, if the plan is too old to say."""
    try:
        return msgspec.json.decode(plan.found_by or "[]", type=list[Models])
    except msgspec.DecodeError as error:
        raise InputError(f"{plan.name}: its plan is damaged: {error}") from error


def distinct(models: Iterable[Models]) -> list[Models]:
    return list({msgspec.json.encode(one): one for one in models}.values())


def miss_rates(used: list[Models], cost_ratio: float) -> list[MissRate]:
    """Only those that hold for every file. A higher cost ratio never exposes more."""

    def holds(rate: MissRate) -> bool:
        searches = [models for models in used if models.kind == rate.kind]
        return bool(searches) and all(
            set(models.detectors) == set(rate.detectors)
            and models.calibration_sha256 is None
            and models.program_version == program.VERSION
            and cost_ratio >= rate.cost_ratio
            for models in searches
        )

    return list(filter(holds, msgspec.json.decode(MISS_RATES.read_bytes(), type=list[MissRate])))
