"""Counts what was covered in one file, for its report."""

from anonymizer.core.regions import Kind
from anonymizer.plan.decision import Decided
from anonymizer.plan.doubts import DoubtFinder
from anonymizer.run.report import FileReport


class Tally:
    """Call `step` for each frame, then `finish`."""

    def __init__(self, report: FileReport, cost_ratio: float) -> None:
        self._report, self._doubts = report, DoubtFinder(cost_ratio)
        self._faces: set[int] = set()
        self._people: set[int] = set()
        self._plates: set[int] = set()

    def step(self, decided: Decided) -> None:
        regions = decided.regions
        is_face = decided.covered & (regions.kind == Kind.FACE)
        self._faces.update(regions.track[is_face].tolist())
        self._people.update(regions.person[is_face].tolist())
        self._plates.update(regions.person[decided.covered & ~is_face].tolist())
        self._report.frames += 1
        self._report.frames_with_faces += bool(is_face.any())
        self._doubts.step(decided)

    def finish(self) -> None:
        report = self._report
        report.faces, report.people = len(self._faces), len(self._people)
        report.plates, report.doubts = len(self._plates), self._doubts.flush()
