"""From a frame's regions to the masks that are painted on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import Flags, Floats, around, centres, extents, iou
from anonymizer.core.masks import Masks, Shape
from anonymizer.core.places import Zone
from anonymizer.core.regions import Moment, Regions
from anonymizer.plan.edits import (
    NO_EDITS,
    Correction,
    Drawing,
    Edits,
    accepted_tracks,
    of_kind,
    tracks_judged,
    visible_persons,
)
from anonymizer.plan.recording import MOST_BOX_SIDES
from anonymizer.targets.catalogue import TARGETS

MISTAKABLE_IOU = 0.3  # Of masks. A visible face this close to a covered one is covered too.
FIRST_ZONE_KEY = -(2**30)  # Masks' keys: tracks are positive, and drawings negative.


@dataclass(frozen=True)
class Decided:
    """A frame's regions and, for each, what the decision made of it.

    `staked` is its evidence with the stakes added, and `outlines` the box of the mask that it has
    or would have. `masks` are those of the `covered` regions, and then drawings and zones.
    """

    regions: Regions
    staked: Floats
    outlines: Floats
    covered: Flags
    masks: Masks


class Decision:
    """Applies a cost ratio, a mask scale, an operator's edits and zones. It keeps no state.

    Without edits and zones, it takes a table of many frames' regions as well as one frame's.
    """

    def __init__(
        self,
        cost_ratio: float,
        mask_scale: float = 1,
        edits: Edits = NO_EDITS,
        zones: Sequence[Zone] = (),
    ) -> None:
        self.cost_ratio, self._mask_scale, self._zones = cost_ratio, mask_scale, zones
        self._accepted = np.array(accepted_tracks(edits))
        self._strangers = np.array(tracks_judged(edits, "someone-else"))
        self._false = np.array(tracks_judged(edits, "false"))
        self._visible = np.array(visible_persons(edits))
        self._corrections = {edit.person: edit for edit in of_kind(edits, Correction)}
        self._drawings = of_kind(edits, Drawing)

    def __call__(self, regions: Regions) -> Decided:
        staked = staked_evidence(regions)
        outlines, shapes = _outlines(regions, staked)
        covered = self._covered(regions, staked, outlines)
        # Scaled only now, so that a wider mask does not count as meeting a visible face.
        outlines = around(centres(outlines), extents(outlines) * self._mask_scale)
        for row, correction in self._corrected(regions):
            nudge = correction.nudge_on(regions.moment.frame)
            outlines[row] = nudged(outlines[row], nudge, regions.moment.size)
        masks = Masks.of(outlines[covered], shapes[covered], regions.track[covered])
        if self._drawings or self._zones:
            masks = masks.followed_by(self._added(regions.moment))
        return Decided(regions, staked, outlines, covered, masks)

    def _covered(self, regions: Regions, staked: Floats, outlines: Floats) -> Flags:
        covered = should_cover(staked, self.cost_ratio)
        if len(self._false):
            covered &= ~np.isin(regions.track, self._false)
        if len(self._accepted):
            covered |= np.isin(regions.track, self._accepted)
        for row, correction in self._corrected(regions):
            covered[row] &= correction.shows_on(regions.moment.frame)
        if len(self._visible):
            spared = np.isin(regions.person, self._visible)
            spared &= ~np.isin(regions.track, self._strangers)
            overlap = iou(outlines, outlines[covered & ~spared]).max(axis=1, initial=0)
            covered &= ~spared | (overlap > MISTAKABLE_IOU)
        return covered

    def _corrected(self, regions: Regions) -> list[tuple[int, Correction]]:
        persons = regions.person.tolist() if self._corrections else []
        return [(n, self._corrections[p]) for n, p in enumerate(persons) if p in self._corrections]

    def _added(self, moment: Moment) -> list[Masks]:
        drawn = [
            Masks.of(drawing.box_on(moment.frame), drawing.shape, key=-1 - drawing.id)
            for drawing in self._drawings
            if drawing.shows_on(moment.frame)
        ]
        zoned = [
            Masks.of(zone.box, Shape.RECTANGLE, key=FIRST_ZONE_KEY - number)
            for number, zone in enumerate(self._zones)
            if zone.overlaps(moment.time_s, moment.until_s)
        ]
        return drawn + zoned


def nudged(xyxy: Floats, nudge: Floats, picture_size: tuple[int, int]) -> Floats:
    """However a mask is stretched, it stays small enough to paint."""
    most_px = MOST_BOX_SIDES * max(picture_size)
    move = (extents(xyxy) * nudge[..., :2]).clip(-most_px, most_px)
    return around(centres(xyxy) + move, (extents(xyxy) * nudge[..., 2:]).clip(1, most_px))


def staked_evidence(regions: Regions) -> Floats:
    """What is compared with the cost ratio."""
    staked = regions.evidence.copy()
    for kind, target in TARGETS.items():
        if (chosen := (regions.kind == kind) & regions.takes_stakes).any():
            boxes = regions.xyxy[chosen].astype(float)
            staked[chosen] += target.stakes.logs(boxes, still=regions.moment.still)
    return staked


def _outlines(regions: Regions, staked: Floats) -> tuple[Floats, np.ndarray]:
    outlines = regions.xyxy.astype(float)
    shapes = np.zeros(len(regions), np.uint8)
    for kind, target in TARGETS.items():
        shapes[regions.kind == kind] = target.shape
        if (chosen := (regions.kind == kind) & regions.takes_margin).any():
            outlines[chosen] = target.outline(outlines[chosen], staked[chosen], regions.moment)
    return outlines, shapes
