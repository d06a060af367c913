"""Networks that judge other detectors' candidates one by one, and redraw their boxes."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import cv2
import numpy as np

from anonymizer.analysis.detectors import coding
from anonymizer.analysis.detectors.base import Signature
from anonymizer.analysis.detectors.bundled import OVERLAP, Bundled, Coarse, Fine
from anonymizer.analysis.detectors.coding import CROP_CONTEXT, CROP_PX
from anonymizer.analysis.detectors.verdicts import CHEAP, COSTLY, Patience, Verdicts
from anonymizer.core.boxes import Boxes, Floats, Pixels, centres, sizes
from anonymizer.core.picture import Picture

CROPS_AT_ONCE = 64
# Only between these logits of the second look, and from this size, is a wide look worth its cost.
OPEN_TO_DOUBT, SMALLEST_DOUBTED_PX = (-4.0, 4.0), 12
# Which way up a scene is, is voted on by its likeliest faces, each with its chance of being one.
MOST_VOTERS, LEAST_VOTER_LOGIT, LEAST_VOTES = 5, -2.0, 0.3
WAY_UP_LIFE_S = 0.8


def crops_around(picture: Picture, xyxy: Floats, context: float, side_px: int) -> Pixels:
    """Squares `context` times each box's size, black beyond the picture."""
    crops = np.empty((len(xyxy), side_px, side_px, 3), np.uint8)
    steps = sizes(xyxy) * context / side_px
    corners = (centres(xyxy) - steps[:, None] * side_px / 2).tolist()
    for crop, step, (x, y) in zip(crops, steps.tolist(), corners, strict=True):
        picture.cut(x, y, step, crop)
    return crops


class Look(Bundled):
    """Sees a candidate in one crop for each of `reaches`, one above another."""

    reaches: tuple[int, ...]
    patience: Patience
    least_reconsidered = -np.inf
    """In a close examination, a candidate with a higher score is seen again in a mirror."""

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        proposed = Boxes.join(earlier[name] for name in self.follows if name in earlier)
        found = self._verdicts_on(picture, proposed.strongest(OVERLAP))
        return found[found.scores > self.floor].strongest(OVERLAP)

    def judge(self, picture: Picture, xyxy: Floats) -> Boxes:
        """One redrawn box and score for each candidate, in order."""
        starts = range(0, len(xyxy), CROPS_AT_ONCE)
        return Boxes.join(self._judge(picture, xyxy[at : at + CROPS_AT_ONCE]) for at in starts)

    def _verdicts_on(self, picture: Picture, proposed: Boxes) -> Boxes:
        verdicts: Verdicts = picture.memory.setdefault(self.name, Verdicts(self.patience))
        return verdicts.on(proposed, picture.time_s, partial(self.judge, picture))

    def _judge(self, picture: Picture, xyxy: Floats) -> Boxes:
        found = self._look(picture, xyxy)
        if picture.closely and (chosen := found.scores > self.least_reconsidered).any():
            again = self._look(picture, found.xyxy[chosen], mirrored=True)
            found.xyxy[chosen] = (found.xyxy[chosen] + 2 * again.xyxy) / 3
            found.scores[chosen] = (found.scores[chosen] + again.scores) / 2
        return found

    def _look(self, picture: Picture, xyxy: Floats, *, mirrored: bool = False) -> Boxes:
        answers = self._answers(picture, xyxy, mirrored=mirrored)
        box = answers[:, 1:5] * (-1 if mirrored else 1, 1, 1, 1)
        steps = sizes(xyxy) * CROP_CONTEXT / CROP_PX
        redrawn = coding.decode(box, np.zeros(2)) * steps[:, None]
        return Boxes.of(redrawn + np.tile(centres(xyxy), 2), answers[:, 0])

    def _answers(self, picture: Picture, xyxy: Floats, *, mirrored: bool = False) -> Floats:
        crops = np.hstack(
            [crops_around(picture, xyxy, reach * CROP_CONTEXT, CROP_PX) for reach in self.reaches]
        )
        for crop in crops if mirrored else ():
            cv2.flip(crop, 1, crop)
        return self._network(crops)[..., 0, 0]


class SecondLook(Look):
    """Judges each of the scanners' candidates close up."""

    name, floor = "second-look", -5.0
    follows = (Fine.name, Coarse.name)
    reaches, patience = (1,), CHEAP


class CostlyLook(Look):
    """Sees a candidate's surroundings too, for twice the work of a second look."""

    reaches, patience = (1, 2), COSTLY
    least_reconsidered = -4.5


class WideLook(CostlyLook):
    """Settles the second look's doubts by an arm, a collar or a tail, and repeats the rest."""

    name, floor = "wide-look", -7.0
    follows = (SecondLook.name,)
    thresholds: ClassVar[Signature] = {"doubts": f"{OPEN_TO_DOUBT} from {SMALLEST_DOUBTED_PX} px"}

    def _verdicts_on(self, picture: Picture, proposed: Boxes) -> Boxes:
        low, high = OPEN_TO_DOUBT
        is_doubted = (low < proposed.scores) & (proposed.scores < high)
        is_doubted &= sizes(proposed.xyxy) >= SMALLEST_DOUBTED_PX
        judged = super()._verdicts_on(picture, proposed[is_doubted])
        return Boxes.join([proposed[~is_doubted], judged])

    def quarter_turns(self, picture: Picture, found: Boxes) -> int:
        """The likeliest faces vote. In a stream, their answer stands for a while."""
        turns, expiry_s = picture.memory.get("way up", (0, -np.inf))
        voters = found[found.scores > LEAST_VOTER_LOGIT][:MOST_VOTERS]
        if picture.time_s < expiry_s:
            return int(turns)
        if not len(voters):
            return 0
        odds = np.exp(self._answers(picture, voters.xyxy)[:, 5:])
        votes = 1 / (1 + np.exp(-voters.scores)) @ (odds / odds.sum(axis=1, keepdims=True))
        turns = int(votes.argmax()) if votes.max() > LEAST_VOTES else 0
        picture.memory["way up"] = turns, picture.time_s + WAY_UP_LIFE_S
        return turns
