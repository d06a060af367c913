"""Counts what was covered in one file, and who was not, for its report."""

import numpy as np

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.regions import Kind
from anonymizer.plan.decision import Decided
from anonymizer.plan.doubts import DoubtFinder, undismissed
from anonymizer.plan.edits import Edits, visible_persons
from anonymizer.run.report import FileReport, LeftVisible


class Tally:
    """Call `step` for each frame, then `finish`."""

    def __init__(self, report: FileReport, cost_ratio: float, edits: Edits) -> None:
        self._report, self._cost_ratio, self._edits = report, cost_ratio, edits
        self._doubts = DoubtFinder(cost_ratio)
        self._spared = visible_persons(edits)
        self._visible: dict[int, LeftVisible] = {}
        self._faces: set[int] = set()
        self._covered: set[int] = set()
        self._likely = {kind: set[int]() for kind in Kind}

    def step(self, decided: Decided) -> None:
        regions = decided.regions
        is_face = decided.covered & (regions.kind == Kind.FACE)
        self._faces.update(regions.track[is_face].tolist())
        self._covered.update(regions.person[decided.covered].tolist())
        is_likely = decided.covered & regions.is_likely
        for kind, persons in self._likely.items():
            persons.update(regions.person[is_likely & (regions.kind == kind)].tolist())
        self._report.frames += 1
        self._report.frames_with_faces += bool(is_face.any())
        self._doubts.step(decided)
        if self._spared:
            self._note_visible(decided)

    def finish(self) -> None:
        report = self._report
        report.faces = len(self._faces)
        report.left_visible = list(self._visible.values())
        report.people, report.plates = len(self._likely[Kind.FACE]), len(self._likely[Kind.PLATE])
        report.unsure = len(self._covered.difference(*self._likely.values()))
        report.edits = [edit.describe() for edit in self._edits.values() if edit.changes_output]
        doubts = self._doubts.flush()
        report.doubts = undismissed(doubts, self._edits)
        report.dismissed_doubts = len(doubts) - len(report.doubts)

    def _note_visible(self, decided: Decided) -> None:
        is_bare = should_cover(decided.staked, self._cost_ratio) & ~decided.covered
        bare = decided.regions[is_bare & np.isin(decided.regions.person, self._spared)]
        moment = bare.moment
        for person, box in dict(zip(bare.person.tolist(), bare.xyxy.tolist(), strict=True)).items():
            first = LeftVisible(person, 0, moment.time_s, 0, moment.frame, tuple(box))
            visible = self._visible.setdefault(person, first)
            visible.frames, visible.end_s = visible.frames + 1, moment.until_s
