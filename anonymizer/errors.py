"""Failures that a user can act on. Each message names the file or value, and the cause."""


class AnonymizerError(Exception):
    """Base of every expected failure."""


class SettingsError(AnonymizerError, ValueError):
    """An option has a value that cannot be used."""


class InputError(AnonymizerError):
    """An input is missing, damaged, past a limit or not understood."""


class OutputError(AnonymizerError):
    """An output cannot, or must not, be written."""


class CalibrationError(AnonymizerError):
    """A calibration is damaged, or was fitted for other detectors."""


class DetectorError(AnonymizerError):
    """A detector, or the model that it needs, cannot be had."""


class InterruptedRunError(AnonymizerError):
    """The caller stopped the run. Nothing unfinished was left behind."""


class UnsplittableError(InputError):
    """A video cannot be done in spans with the result of one stream, so it is done as one."""
