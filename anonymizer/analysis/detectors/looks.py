"""Networks that judge other detectors' candidates one by one, and redraw their boxes."""

from collections.abc import Mapping
from functools import partial

import cv2
import numpy as np

from anonymizer.analysis.detectors import coding
from anonymizer.analysis.detectors.bundled import OVERLAP, Bundled, Coarse, Fine
from anonymizer.analysis.detectors.coding import CROP_CONTEXT, CROP_PX
from anonymizer.analysis.detectors.verdicts import Verdicts
from anonymizer.core.boxes import Boxes, Floats, centres, sizes
from anonymizer.core.picture import Picture

CROPS_AT_ONCE = 64
# Which way up a scene is, is voted on by its likeliest faces, each with its chance of being one.
MOST_VOTERS, LEAST_VOTER_LOGIT, LEAST_VOTES = 5, -2.0, 0.3
WAY_UP_LIFE_S = 0.4


class Look(Bundled):
    """Sees a candidate in one crop for each of `reaches`, one above another."""

    reaches: tuple[int, ...] = (1,)
    least_proposed = -np.inf
    """Candidates with lower scores are not worth the look."""

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        proposed = Boxes.join(earlier[name] for name in self.follows if name in earlier)
        proposed = proposed[proposed.scores > self.least_proposed].strongest(OVERLAP)
        verdicts: Verdicts = picture.memory.setdefault(self.name, Verdicts())
        found = verdicts.on(proposed, picture.time_s, partial(self.judge, picture))
        return found[found.scores > self.floor].strongest(OVERLAP)

    def judge(self, picture: Picture, xyxy: Floats) -> Boxes:
        """One redrawn box and score for each candidate, in order."""
        starts = range(0, len(xyxy), CROPS_AT_ONCE)
        return Boxes.join(self._judge(picture, xyxy[at : at + CROPS_AT_ONCE]) for at in starts)

    def _judge(self, picture: Picture, xyxy: Floats) -> Boxes:
        first = self._look(picture, xyxy)
        if not picture.closely:
            return first
        again = self._look(picture, first.xyxy, mirrored=True)
        return Boxes((first.xyxy + 2 * again.xyxy) / 3, (first.scores + again.scores) / 2)

    def _look(self, picture: Picture, xyxy: Floats, *, mirrored: bool = False) -> Boxes:
        answers = self._answers(picture, xyxy, mirrored=mirrored)
        box = answers[:, 1:5] * (-1 if mirrored else 1, 1, 1, 1)
        redrawn = coding.decode(box, np.zeros(2)) * _steps(xyxy)[:, None]
        return Boxes.of(redrawn + np.tile(centres(xyxy), 2), answers[:, 0])

    def _answers(self, picture: Picture, xyxy: Floats, *, mirrored: bool = False) -> Floats:
        crops = np.empty((len(xyxy), len(self.reaches), CROP_PX, CROP_PX, 3), np.uint8)
        for view, reach in enumerate(self.reaches):
            steps = reach * _steps(xyxy)
            corners = (centres(xyxy) - steps[:, None] * CROP_PX / 2).tolist()
            for crop, step, (x, y) in zip(crops[:, view], steps.tolist(), corners, strict=True):
                picture.cut(x, y, step, crop)
                if mirrored:
                    cv2.flip(crop, 1, crop)
        return self._network(crops.reshape(len(xyxy), -1, CROP_PX, 3))[..., 0, 0]


def _steps(xyxy: Floats) -> Floats:
    """Picture pixels per pixel of the closest crop."""
    return sizes(xyxy) * CROP_CONTEXT / CROP_PX


class SecondLook(Look):
    """Judges each of the scanners' candidates close up."""

    name, floor = "second-look", -5.0
    follows = (Fine.name, Coarse.name)


class WideLook(Look):
    """Judges what the second look lets pass, with its surroundings: an arm, a collar, a tail."""

    name, floor = "wide-look", -7.0
    follows = (SecondLook.name,)
    reaches, least_proposed = (1, 2), -3.5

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
