"""Belief functions: their arithmetic, fitted calibrations, and the fusion of detectors."""
