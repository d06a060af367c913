"""Turns a user's choice of detectors into a set that runs together."""

import logging
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from graphlib import TopologicalSorter
from pathlib import Path
from threading import Lock

import numpy as np

from anonymizer.analysis.detectors.base import Detector, PlugIn
from anonymizer.analysis.detectors.bundled import Coarse, Fine
from anonymizer.analysis.detectors.classic import Haar, Hog, Lbp
from anonymizer.analysis.detectors.close_up import CloseUp
from anonymizer.analysis.detectors.dinov2 import DINOV2, DinoV2
from anonymizer.analysis.detectors.looks import SecondLook, WideLook
from anonymizer.analysis.detectors.plates import PlateLook, PlateScanner
from anonymizer.analysis.detectors.published import CenterFace, YuNet
from anonymizer.analysis.detectors.turning import laid_back, stood_up
from anonymizer.core.boxes import Boxes, extents, sizes
from anonymizer.core.picture import Picture
from anonymizer.errors import DetectorError

MOST_BOX_SIDES = 3  # Of a larger face, too little is in the picture to be one.
PRESETS = {
    "default": ("fine", "coarse", "second-look", "wide-look"),
    "classic": ("haar", "lbp", "hog"),
    "thorough": ("fine", "coarse", "second-look", "wide-look", "yunet", "centerface", "dinov2"),
    "plates": ("plate-scanner", "plate-look"),
}
NEWER = ("wide-look", "dinov2")  # Than some calibrations and folders of models that users keep.

logger = logging.getLogger(__name__)


class Ensemble:
    """`choice` is comma-separated names, or a sequence of names and detectors.

    A name is a preset, a built-in detector, or `module:factory` for a plug-in. `fitted` names
    the detectors that a calibration was made for, which may predate some of a preset.
    """

    def __init__(
        self,
        choice: str | Sequence[str | Detector],
        models: Path | None = None,
        device: str = "auto",
        fitted: Collection[str] = (),
    ) -> None:
        built_in: dict[str, Callable[[], Detector]] = {
            "fine": lambda: Fine(device),
            "coarse": lambda: Coarse(device),
            "second-look": lambda: SecondLook(device),
            "wide-look": lambda: WideLook(device),
            "plate-scanner": lambda: PlateScanner(device),
            "plate-look": lambda: PlateLook(device),
            "haar": Haar,
            "lbp": Lbp,
            "hog": Hog,
            "yunet": lambda: YuNet(models),
            "centerface": lambda: CenterFace(models),
            "dinov2": lambda: DinoV2(models),
        }
        by_name: dict[str, Detector] = {}
        for item in choice.split(",") if isinstance(choice, str) else choice:
            if not isinstance(item, str) or ":" in item:
                plug_in = PlugIn(_plug_in(item.strip()) if isinstance(item, str) else item)
                by_name[plug_in.name] = plug_in
                continue
            wanted = item.strip().lower()
            for name in _members(wanted, fitted, models):
                if name not in built_in:
                    known = ", ".join([*PRESETS, *built_in])
                    raise DetectorError(f"no detector is called {item!r}; choose from {known}")
                by_name[name] = by_name.get(name) or built_in[name]()
        if not by_name:
            raise DetectorError("no detector was chosen")
        self.detectors = _in_order(by_name)
        self.names = [detector.name for detector in self.detectors]
        for detector in self.detectors:
            if detector.follows and not set(detector.follows) & set(self.names):
                raise DetectorError(f"{detector.name} needs {' or '.join(detector.follows)}")
        self.uncalibrated = [CloseUp(device)] if Coarse.name in self.names else []
        """Detectors whose scores are evidence already."""
        devices = {detector.device for detector in self.detectors}
        self.device = max(devices, key=lambda name: name != "cpu")
        if device not in ("auto", self.device):
            raise DetectorError(f"{','.join(self.names)} cannot run on device {device!r}")
        self.rest_s: float = min(detector.rest_s for detector in self.detectors)
        self._locks = [
            nullcontext() if detector.reentrant else Lock() for detector in self.detectors
        ]

    def detect(self, picture: Picture, known: Mapping[str, Boxes] = {}) -> dict[str, Boxes]:
        """Each detector's boxes, unless `known` already. Safe to call from several threads."""
        found = self.with_upright(picture, self.as_it_lies(picture, known))
        return found | {one.name: one.detect(picture, found) for one in self.uncalibrated}

    def as_it_lies(self, picture: Picture, known: Mapping[str, Boxes] = {}) -> dict[str, Boxes]:
        return self._run(picture, known, self.names)

    def with_upright(self, picture: Picture, found: Mapping[str, Boxes]) -> dict[str, Boxes]:
        """`found`, and if the scene seems turned, all that is found once it is stood up."""
        turns = max(one.quarter_turns(picture, found[one.name]) for one in self.detectors)
        if not turns:
            return dict(found)
        upright = stood_up(picture, turns)
        return {
            name: Boxes.join([found[name], laid_back(boxes, upright, turns)])
            for name, boxes in self.as_it_lies(upright).items()
        }

    def lead(self, picture: Picture) -> dict[str, Boxes]:
        """The boxes of the detectors that follow no other, and so take frames in any order."""
        return self._run(picture, {}, [d.name for d in self.detectors if not d.follows])

    def _run(
        self, picture: Picture, known: Mapping[str, Boxes], names: Sequence[str]
    ) -> dict[str, Boxes]:
        found = dict(known)
        for detector, lock in zip(self.detectors, self._locks, strict=True):
            if detector.name in found or detector.name not in names:
                continue
            with lock:
                result = detector.detect(picture, found)
            if not (np.isfinite(result.xyxy).all() and np.isfinite(result.scores).all()):
                raise DetectorError(f"{detector.name} returned a box or score that is not finite")
            usable = extents(result.xyxy).min(axis=1) >= 1
            usable &= sizes(result.xyxy) <= MOST_BOX_SIDES * max(picture.width, picture.height)
            found[detector.name] = result[usable]
        return found


def _in_order(by_name: Mapping[str, Detector]) -> list[Detector]:
    """Each after those that it follows."""
    graph = {name: [n for n in one.follows if n in by_name] for name, one in by_name.items()}
    leaders_first = sorted(graph, key=lambda name: bool(graph[name]))
    sorter = TopologicalSorter[str](dict.fromkeys(leaders_first, ()))
    for name in leaders_first:
        sorter.add(name, *graph[name])
    return [by_name[name] for name in sorter.static_order()]


def _members(name: str, fitted: Collection[str], models: Path | None) -> Sequence[str]:
    """A preset's detectors, less those that the user's calibration or folder of models predates."""
    if name not in PRESETS:
        return [name]
    remedies = {}
    if models and not (models / DINOV2.filename).exists():
        remedies[DinoV2.name] = f"save {DINOV2.url} in {models}"
    if SecondLook.name in fitted:
        remedies |= {newer: "fit the calibration again" for newer in NEWER if newer not in fitted}
    for member in filter(remedies.get, PRESETS[name]):
        logger.warning("Running without the detector %s. To use it, %s", member, remedies[member])
    return [member for member in PRESETS[name] if member not in remedies]


def _plug_in(reference: str) -> Detector:
    try:
        factory: Callable[[], Detector] = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise DetectorError(f"cannot load the detector {reference}: {error}") from error
    return factory()
