"""Fuses the detectors' calibrated boxes into evidence for a face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from anonymizer.analysis.evidence.calibration import Calibration, ScoreTable
from anonymizer.analysis.evidence.joint import JointRule, joint_features
from anonymizer.analysis.evidence.mass import evidence_of
from anonymizer.core.boxes import (
    Boxes,
    Flags,
    Floats,
    Indices,
    centres,
    containing,
    ellipse_reach,
    merge,
    paired_iou,
    sizes,
)
from anonymizer.core.columns import Columns

Detections = Mapping[str, Boxes]

SAME_FACE_IOU = 0.35  # Boxes that overlap more are one candidate.
SAME_OUTLINE_IOU = 0.5  # Boxes that overlap more have a say in its outline.
LIKE_SIZE = 1.8
MOST_PART_EVIDENCE, LEAST_WHOLE_EVIDENCE = 0.0, 4.5
PART_REACH = 1.08  # Of the whole face's ellipse, which every mask takes in.


class Source:
    """One detector's table, as evidence."""

    def __init__(self, table: ScoreTable) -> None:
        self._scores, self._evidence = np.array(table.scores), evidence_of(table.masses)
        self.lowest = float(self._evidence.min())
        self.silence = float(evidence_of(table.no_box))

    def calibrate(self, found: Boxes) -> Boxes:
        return Boxes(found.xyxy, np.interp(found.scores, self._scores, self._evidence))


@dataclass(frozen=True)
class Candidates:
    """Possible faces, and the `(sources, n)` evidence at their centres; NaN is silence."""

    xyxy: Floats
    testimony: Floats


@dataclass(frozen=True)
class Sightings(Columns):
    """Candidates once fused. `conflict` is near 1 where the sources clash."""

    xyxy: Floats
    evidence: Floats
    conflict: Floats

    def without_parts(self) -> Self:
        """A doubtful candidate that is all under a sure face's mask is its eye, ear or cheek.

        Kept, it would stay covered when an operator leaves that person visible.
        """
        part, whole = containing(centres(self.xyxy), self.xyxy)
        inner, outer = self.xyxy[part], self.xyxy[whole]
        is_part = ellipse_reach(outer, centres(inner)) + sizes(inner) / sizes(outer) < PART_REACH
        is_part &= self.evidence[part] < MOST_PART_EVIDENCE
        is_part &= self.evidence[whole] > LEAST_WHOLE_EVIDENCE
        return self[np.delete(np.arange(len(self)), part[is_part])]


class Fusion:
    """Dempster's rule over the named detectors, in its additive form.

    `closely` says how the pictures were examined, and so which joint weights hold.
    """

    def __init__(
        self,
        calibration: Calibration,
        names: Sequence[str],
        *,
        closely: bool = True,
    ) -> None:
        weights = (
            calibration.weights_for(names, closely=closely) if calibration.rule == "joint" else None
        )
        self._joint = JointRule(weights) if weights else None
        self._alike = _of_like_size if weights and weights.predates_ignorance else _of_one_face
        order = weights.detectors if weights else names
        self.sources = {name: Source(calibration.detectors[name]) for name in order}
        self._silence = np.array([[source.silence] for source in self.sources.values()])
        self._lowest = np.array([[source.lowest] for source in self.sources.values()])
        self.background = float(self._silence.sum())
        """The evidence shared by every pixel that is in no box."""
        self._caution = calibration.caution
        self.is_joint = self._joint is not None

    def pixel_map(self, found: Detections, shape: tuple[int, int]) -> Floats:
        """The paper's evidence at every pixel. Of a detector's boxes, the best one speaks."""
        total = np.full(shape, self.background)
        for name, source in self.sources.items():
            calibrated = source.calibrate(found[name])
            owner = paint_owners(calibrated, shape)
            inside = owner >= 0
            total[inside] += calibrated.scores[owner[inside]] - source.silence
        return total

    def candidates(self, found: Detections, *, only_alike: bool) -> Candidates:
        """One candidate per group of overlapping boxes, and what each source says of its centre."""
        calibrated = [source.calibrate(found[name]) for name, source in self.sources.items()]
        every = Boxes.join(calibrated)
        source_of = np.repeat(np.arange(len(calibrated)), [len(part) for part in calibrated])
        outlines, _ = merge(every, 1 / (1 + np.exp(-every.scores)), SAME_FACE_IOU, SAME_OUTLINE_IOU)
        lead, box = containing(centres(outlines), every.xyxy)
        if only_alike:
            alike = self._alike(outlines[lead], every.xyxy[box])
            lead, box = lead[alike], box[alike]
        testimony = np.full((len(calibrated), len(outlines)), np.nan)
        np.fmax.at(testimony, (source_of[box], lead), every.scores[box])
        return Candidates(outlines, testimony)

    def joint_features(self, candidates: Candidates) -> Floats:
        return joint_features(candidates.xyxy, candidates.testimony, self._lowest)

    def log_odds(self, candidates: Candidates) -> Floats:
        if not self._joint:
            silent = np.isnan(candidates.testimony)
            return np.asarray(np.where(silent, self._silence, candidates.testimony).sum(axis=0))
        features = self.joint_features(candidates)
        return self._joint.evidence(candidates.xyxy, features) + self._caution

    def __call__(self, found: Detections) -> Sightings:
        candidates = self.candidates(found, only_alike=self.is_joint)
        seen = Sightings(
            candidates.xyxy, self.log_odds(candidates), _conflict(candidates.testimony)
        )
        return seen.without_parts() if self.is_joint else seen


def _of_one_face(outlines: Floats, xyxy: Floats) -> Flags:
    """A face's box does not speak for a faint one on its ear, which would then get a mask too."""
    return paired_iou(outlines, xyxy) > SAME_FACE_IOU


def _of_like_size(outlines: Floats, xyxy: Floats) -> Flags:
    return np.abs(np.log(sizes(outlines) / sizes(xyxy))) < np.log(LIKE_SIZE)


def _conflict(testimony: Floats) -> Floats:
    """Dempster's conflict between the most and the least convinced of the sources that fired."""
    most, least = (1 / (1 + np.exp(-pick.reduce(testimony))) for pick in (np.fmax, np.fmin))
    return np.asarray(np.where(most > least, most * (1 - least), 0))


def paint_owners(found: Boxes, shape: tuple[int, int]) -> Indices:
    """For each pixel, the index of the best-scored box that holds its centre, or -1."""
    owner = np.full(shape, -1)
    corners = np.ceil(found.xyxy - 0.5).clip(0).astype(int)
    for index in np.argsort(found.scores, kind="stable"):
        left, top, right, bottom = corners[index]
        owner[top:bottom, left:right] = index
    return owner
