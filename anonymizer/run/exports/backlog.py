"""The detections of a batch, whose files are done in any order, anywhere, and perhaps earlier."""

from collections.abc import Iterable
from pathlib import Path

from anonymizer.media.formats import label
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.storage import Choices, Plan
from anonymizer.render.renderer import Policy
from anonymizer.run.exports.detections import writing_detections
from anonymizer.run.jobs import Job
from anonymizer.settings import Settings


class DetectionBacklog:
    """Holds the files' plans on disk, and then decides them again in the order of the jobs."""

    def __init__(self, path: Path) -> None:
        self._path, self._plan = path, Plan.new(path, Choices())
        self._numbers: dict[str, int] = {}

    def add(self, file: FilePlan) -> None:
        self._numbers[file.name] = self._plan.add(file)

    def write(self, jobs: Iterable[Job], settings: Settings, *, overwrite: bool) -> None:
        with writing_detections(self._path, overwrite=overwrite) as add:
            for job in (job for job in jobs if job.name in self._numbers):
                file = self._plan.file(self._numbers[job.name])
                decision = Policy.of(settings, file.edits).decision
                for regions in file.recording.regions():
                    add(label(job.source), decision(regions))

    def close(self) -> None:
        self._plan.close()
