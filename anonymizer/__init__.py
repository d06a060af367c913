"""Hides faces and number plates in video and photos, and keeps the rest of the file intact."""

from importlib import import_module
from typing import TYPE_CHECKING

from anonymizer.core import program
from anonymizer.errors import AnonymizerError

if TYPE_CHECKING:
    from anonymizer.analysis.detectors.base import Detector
    from anonymizer.api import anonymize, anonymize_frames, detect
    from anonymizer.core.boxes import Boxes
    from anonymizer.core.picture import Picture
    from anonymizer.run.exports.detections import Detection
    from anonymizer.run.report import Report

__version__ = program.VERSION

__all__ = [
    "AnonymizerError",
    "Boxes",
    "Detection",
    "Detector",
    "Picture",
    "Report",
    "anonymize",
    "anonymize_frames",
    "detect",
]

_HOMES = {
    "Boxes": "core.boxes",
    "Detection": "run.exports.detections",
    "Detector": "analysis.detectors.base",
    "Picture": "core.picture",
    "Report": "run.report",
    "anonymize": "api",
    "anonymize_frames": "api",
    "detect": "api",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that `--help` does not wait for OpenCV and ONNX Runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
