"""Stored regions, an operator's edits, and the decision that makes masks of them."""
