"""Lets a look's verdict follow its candidate from frame to frame, so that it is paid for once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from anonymizer.core.boxes import Boxes, Floats, centres, containing, paired_iou

REDRAWING_LIFE_S = 0.45  # It mends one frame's box, and says little of those long after.


class Patience(NamedTuple):
    """When a verdict stands. One between the `doubtful` logits might change on another look.

    It falls when the candidate's own score moves against it by `contrary_change`, as when a head
    turns towards the camera, or with it by `agreeing_change`.
    """

    least_iou: float
    contrary_change: float
    agreeing_change: float
    doubtful: tuple[float, float]
    lives_s: tuple[float, float, float]  # Of a verdict below, between and above those logits.


CHEAP = Patience(0.5, 0.5, 0.5, doubtful=(-2, 2), lives_s=(0.45, 0.15, 0.45))
# Masks are decided at long odds, so only a very faint chance is clearly no face.
COSTLY = Patience(0.35, 1.5, np.inf, doubtful=(-5, 1), lives_s=(0.7, 0.3, 1.5))

_ENTRY = np.dtype(
    [
        ("box", "f4", 4),
        ("score", "f4"),
        ("redrawing", "f4", 4),
        ("verdict", "f4"),
        ("judged_s", "f8"),
        ("expiry_s", "f8"),
    ]
)


class Verdicts:
    """The recent verdicts of one stream."""

    def __init__(self, patience: Patience) -> None:
        self._patience, self._entries = patience, np.zeros(0, _ENTRY)

    def on(self, candidates: Boxes, time_s: float, judge: Callable[[Floats], Boxes]) -> Boxes:
        """What `judge` says of each candidate, asking it only about those that are new."""
        entries = self._entries[self._entries["expiry_s"] > time_s]
        entry_of = self._standing(candidates, entries)
        is_new = entry_of < 0
        entry_of[is_new] = len(entries) + np.arange(is_new.sum())
        self._entries = np.concatenate([entries, self._judged(candidates[is_new], time_s, judge)])
        self._entries["box"][entry_of] = candidates.xyxy

        own = self._entries[entry_of]
        is_fresh = time_s < own["judged_s"] + REDRAWING_LIFE_S
        return Boxes(candidates.xyxy + own["redrawing"] * is_fresh[:, None], own["verdict"])

    def _standing(self, candidates: Boxes, entries: np.ndarray) -> np.ndarray:
        """For each candidate, the latest of the entries that hold for it, or -1."""
        patience = self._patience
        asked, known = containing(centres(candidates.xyxy), entries["box"])
        rise = candidates.scores[asked] - entries["score"][known]
        agreement = np.where(entries["verdict"][known] > 0, rise, -rise)
        holds = (-patience.contrary_change < agreement) & (agreement < patience.agreeing_change)
        holds &= paired_iou(candidates.xyxy[asked], entries["box"][known]) > patience.least_iou
        entry_of = np.full(len(candidates), -1)
        np.maximum.at(entry_of, asked[holds], known[holds])
        return entry_of

    def _judged(self, new: Boxes, time_s: float, judge: Callable[[Floats], Boxes]) -> np.ndarray:
        judged, entries = judge(new.xyxy), np.zeros(len(new), _ENTRY)
        entries["score"], entries["verdict"] = new.scores, judged.scores
        entries["redrawing"], entries["judged_s"] = judged.xyxy - new.xyxy, time_s
        bands = np.digitize(judged.scores, self._patience.doubtful)
        entries["expiry_s"] = time_s + np.take(self._patience.lives_s, bands)
        return entries
