"""What analysis found in one file, under one set of choices and before any edit."""

from collections.abc import Iterator
from dataclasses import dataclass

from anonymizer.core.boxes import Floats
from anonymizer.plan.decision import Decision
from anonymizer.plan.edits import Correction, Edits, Verdict
from anonymizer.plan.recording import Recording
from anonymizer.plan.storage import Choices
from anonymizer.plan.summary import Summary


@dataclass(frozen=True)
class Found:
    recording: Recording
    choices: Choices
    summary: Summary

    def outline(self, track: int, frame: int) -> Floats:
        regions = self.recording.regions_on(frame)
        if track not in regions.track:
            raise ValueError("that mask is not on this frame")
        decided = Decision(self.choices.cost_ratio, self.choices.mask_scale)(regions)
        return decided.outlines[regions.track == track][0]

    def places_of(self, edits: Edits) -> Iterator[tuple[str, list[int]]]:
        """For each verdict and correction, the frame, track and person that show it best."""
        runs = self.summary.runs
        for key, edit in edits.items():
            if isinstance(edit, Verdict):
                own = runs[runs.track == edit.track]
            elif isinstance(edit, Correction):
                own = runs[runs.person == edit.person]
            else:
                continue
            if len(own):
                best = own.clarity.argmax()
                yield key, [int(column[best]) for column in (own.clearest, own.track, own.person)]

    def span(self, person: int) -> tuple[int, int]:
        """The person's first frame and last."""
        runs = self.summary.runs[self.summary.runs.person == person]
        return int(runs.first.min()), int(runs.last.max())
