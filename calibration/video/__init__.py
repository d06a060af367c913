"""Fits the temporal rule, on real clips and on labelled photos that are filmed for it."""
