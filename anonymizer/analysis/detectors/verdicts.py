"""Lets a costly second look stand for a few frames, for as long as its candidate stays the same."""

from collections.abc import Callable

import numpy as np

from anonymizer.core.boxes import Boxes, Floats, centres, containing, paired_iou

SAME_CANDIDATE_IOU, SAME_SCORE = 0.5, 0.5
CLEAR_LOGIT = 2.0  # A verdict this far from even odds would seldom change on another look.
CLEAR_LIFE_S, DOUBTFUL_LIFE_S = 0.45, 0.15

_ENTRY = np.dtype(
    [
        ("box", "f4", 4),
        ("score", "f4"),
        ("redrawing", "f4", 4),
        ("verdict", "f4"),
        ("expiry_s", "f8"),
    ]
)


class Verdicts:
    """The recent verdicts of one stream."""

    def __init__(self) -> None:
        self._entries = np.zeros(0, _ENTRY)

    def on(self, candidates: Boxes, time_s: float, judge: Callable[[Floats], Boxes]) -> Boxes:
        """What `judge` says of each candidate, asking it only about those that are new."""
        entries = self._entries[self._entries["expiry_s"] > time_s]
        asked, known = containing(centres(candidates.xyxy), entries["box"])
        same = paired_iou(candidates.xyxy[asked], entries["box"][known]) > SAME_CANDIDATE_IOU
        same &= np.abs(candidates.scores[asked] - entries["score"][known]) < SAME_SCORE
        entry_of = np.full(len(candidates), -1)
        entry_of[asked[same]] = known[same]

        is_new = entry_of < 0
        new, added = candidates[is_new], np.zeros(is_new.sum(), _ENTRY)
        judged = judge(new.xyxy)
        added["score"], added["verdict"] = new.scores, judged.scores
        added["redrawing"] = judged.xyxy - new.xyxy
        is_clear = np.abs(judged.scores) > CLEAR_LOGIT
        added["expiry_s"] = time_s + np.where(is_clear, CLEAR_LIFE_S, DOUBTFUL_LIFE_S)
        entry_of[is_new] = len(entries) + np.arange(len(added))

        self._entries = entries = np.concatenate([entries, added])
        entries["box"][entry_of] = candidates.xyxy
        return Boxes(candidates.xyxy + entries["redrawing"][entry_of], entries["verdict"][entry_of])
