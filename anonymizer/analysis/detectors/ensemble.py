"""Turns a user's choice of detectors into a set that runs together."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from threading import Lock

import numpy as np

from anonymizer.analysis.detectors.base import Detector, PlugIn, Signature
from anonymizer.analysis.detectors.bundled import Coarse, Fine
from anonymizer.analysis.detectors.classic import Haar, Hog, Lbp
from anonymizer.analysis.detectors.looks import SecondLook
from anonymizer.analysis.detectors.plates import PlateScanner
from anonymizer.analysis.detectors.published import CenterFace, YuNet
from anonymizer.core.boxes import Boxes, extents, sizes
from anonymizer.core.picture import Picture
from anonymizer.errors import DetectorError

MOST_BOX_SIDES = 3  # Of a larger face, too little is in the picture to be one.
PRESETS = {
    "default": ("fine", "coarse", "second-look"),
    "classic": ("haar", "lbp", "hog"),
    "thorough": ("fine", "coarse", "second-look", "yunet", "centerface"),
    "plates": ("plate-scanner",),
}


class Ensemble:
    """`choice` is comma-separated names, or a sequence of names and detectors.

    A name is a preset, a built-in detector, or `module:factory` for a plug-in. `fitted` has
    the settings that a calibration was made for, which may name an earlier release's networks.
    """

    def __init__(
        self,
        choice: str | Sequence[str | Detector],
        models: Path | None = None,
        device: str = "auto",
        fitted: Mapping[str, Signature] = {},
    ) -> None:
        built_in: dict[str, Callable[[], Detector]] = {
            "fine": lambda: Fine(device, fitted),
            "coarse": lambda: Coarse(device, fitted),
            "second-look": lambda: SecondLook(device, fitted),
            "plate-scanner": lambda: PlateScanner(device, fitted),
            "haar": Haar,
            "lbp": Lbp,
            "hog": Hog,
            "yunet": lambda: YuNet(models),
            "centerface": lambda: CenterFace(models),
        }
        by_name: dict[str, Detector] = {}
        for item in choice.split(",") if isinstance(choice, str) else choice:
            if not isinstance(item, str) or ":" in item:
                plug_in = PlugIn(_plug_in(item.strip()) if isinstance(item, str) else item)
                by_name[plug_in.name] = plug_in
                continue
            wanted = item.strip().lower()
            for name in PRESETS.get(wanted, (wanted,)):
                if name not in built_in:
                    known = ", ".join([*PRESETS, *built_in])
                    raise DetectorError(f"no detector is called {item!r}; choose from {known}")
                by_name[name] = by_name.get(name) or built_in[name]()
        if not by_name:
            raise DetectorError("no detector was chosen")
        self.detectors = sorted(by_name.values(), key=lambda detector: bool(detector.follows))
        self.names = [detector.name for detector in self.detectors]
        for detector in self.detectors:
            if detector.follows and not set(detector.follows) & set(self.names):
                raise DetectorError(f"{detector.name} needs {' or '.join(detector.follows)}")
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
        return self._run(picture, known, self.names)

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


def _plug_in(reference: str) -> Detector:
    try:
        factory: Callable[[], Detector] = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise DetectorError(f"cannot load the detector {reference}: {error}") from error
    return factory()
