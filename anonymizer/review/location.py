"""Where a review keeps its plan, and how it takes over one that an earlier release left."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from anonymizer.core.atomic import as_output_error
from anonymizer.plan import version1
from anonymizer.plan.database import is_database
from anonymizer.plan.storage import Choices, Plan
from anonymizer.run.jobs import Worklist

ENDING, VERSION_1_ENDING = ".plan", ".plan.json"
SCATTERED_NAME = "review"


def default_path(work: Worklist, output: str | None) -> Path:
    """Beside what will be published, and the same whichever files a folder gains."""
    if folder := _published_folder(work, output):
        return folder.with_name(folder.name + ENDING)
    if not work.is_batch:
        return Path(f"{work.jobs[0].target}{ENDING}")
    folders = [Path(job.folder or Path(job.target).parent).resolve() for job in work.jobs]
    return Path(os.path.commonpath(folders), SCATTERED_NAME + ENDING)


def version_1_plans(work: Worklist, output: str | None) -> list[Path]:
    """Oldest first. They were named after the output folder, or else after the first output."""
    outputs = [Path(output).resolve()] if output and work.is_batch else []
    outputs += [Path(job.target) for job in work.jobs]
    paths = [Path(f"{path}{VERSION_1_ENDING}") for path in outputs]
    return sorted(filter(os.path.isfile, paths), key=os.path.getmtime)


def create(path: Path, earlier: list[Path]) -> None:
    """A plan with all that the `earlier` ones hold. A later one's edits of a file win."""
    with closing(Plan.open(earlier[0]) if earlier else Plan.new(path, Choices())) as plan:
        for later in earlier[1:]:
            cost_ratio, files = version1.read(later)
            plan.choose(Choices(cost_ratio))
            for file in files:
                plan.replaces_files = bool(file.edits)
                plan.add(file)
        plan.save_as(path)


def upgrade(path: Path, say: Callable[[str], None]) -> None:
    """In place, so that a later `--plan` with the same name has the edits."""
    if is_database(path):
        return
    with closing(Plan.open(path)) as plan:
        copy = _spare_name(path.parent, f"{path.stem}.version1{path.suffix}")
        with as_output_error(copy):
            path.copy(copy, preserve_metadata=True)
        plan.save_as(path)
    say(f"{path} is now a plan of version 2. {copy} is a copy of it as it was.")


def retire(old: Path, new: Path, work: Worklist, output: str | None) -> Path:
    """Take a plan of version 1 out of the folder to be published, and return where it is."""
    folder = _published_folder(work, output)
    if not (folder and old.resolve().is_relative_to(folder)):
        return old
    moved = _spare_name(new.parent, f"{folder.name}.{old.name}")
    with as_output_error(moved):
        return old.move(moved)


def _published_folder(work: Worklist, output: str | None) -> Path | None:
    """The one folder that takes all outputs. One that holds an original is not to be published."""
    if output and Path(output) != work.jobs[0].target:
        folders = {Path(output)}
    else:
        folders = {Path(job.folder) if job.folder else Path(job.source).parent for job in work.jobs}
    folder = folders.pop().resolve()
    holds_input = any(Path(job.source).resolve().is_relative_to(folder) for job in work.jobs)
    return None if folders or holds_input else folder


def _spare_name(folder: Path, name: str) -> Path:
    while os.path.lexists(folder / name):
        name = f"earlier-{name}"
    return folder / name
