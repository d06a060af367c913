"""Offline work: fitting calibrations, evaluating them, and the localization study."""
