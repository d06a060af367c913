"""From a command's inputs and options to a session, resuming whatever an earlier one left."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from anonymizer.api import require_files
from anonymizer.core.atomic import require_absent
from anonymizer.errors import SettingsError
from anonymizer.plan.storage import Plan
from anonymizer.review import location
from anonymizer.review.intake import take_choices, take_files, was_reviewed
from anonymizer.review.outputs import Outputs
from anonymizer.review.session import Session
from anonymizer.run.jobs import Worklist, list_jobs
from anonymizer.run.options import read_options
from anonymizer.run.run import Run
from anonymizer.run.side_files import SideFiles
from anonymizer.run.worker import Progress
from anonymizer.settings import Settings


def open_session(
    inputs: Sequence[str],
    output: str | None,
    say: Callable[[str], None],
    progress: Progress | None = None,
    **options: Any,
) -> Session:
    settings, files = read_options(options)
    work = list_jobs(inputs, output)
    side_files = replace(files, plan=None, save_plan=None, config=None)
    _require_reviewable(work, settings, side_files)
    path = files.save_plan or files.plan or location.default_path(work, output)
    replace(side_files, save_plan=path).require_usable(work, replace(settings, overwrite=True))
    is_first = not (files.plan or files.save_plan or path.exists())
    old_plans = location.version_1_plans(work, output) if is_first else []
    is_repeat = bool(old_plans) or (path.exists() and not files.plan)
    with ExitStack() as stack:
        if not (path.exists() or old_plans):
            _require_unwritten(work, settings, side_files)
        if files.plan and not path.exists():
            location.create(path, [files.plan])
        elif not path.exists():
            location.create(path, old_plans)
        for old in old_plans:
            say(f"Resumed {location.retire(old, path, work, output)}, which is now left as it is.")
        location.upgrade(path, say)
        plan = Plan.open(path)
        stack.callback(plan.close)
        if not (is_repeat or was_reviewed(plan)):
            _require_unwritten(work, settings, side_files)
        take_choices(plan, settings, is_repeat=is_repeat)
        must_hold = bool(files.plan) and not work.is_batch
        intake = take_files(plan, work, settings, progress, must_hold=must_hold)
        stack.pop_all()
    # From here on the plan holds the choices, and the points and zones.
    settings = replace(settings, cost_ratio=None, mask_scale=None, keep=(), zone=())
    outputs = Outputs(Run(work, settings, files=side_files), plan, intake)
    return Session(plan, intake, settings, outputs)


def _require_reviewable(work: Worklist, settings: Settings, files: SideFiles) -> None:
    require_files(work)
    if not isinstance(work.jobs[0].target, Path):
        raise SettingsError("--review writes files, not standard output")
    if settings.keep and work.is_batch:
        raise SettingsError("--keep points at someone in one file; use their card on the page")
    if settings.detect_only and not (files.detections or files.matte or files.report):
        raise SettingsError("--review with --detect-only needs --detections, --matte or --report")


def _require_unwritten(work: Worklist, settings: Settings, files: SideFiles) -> None:
    """Only a review that is resumed may find its outputs there."""
    files.require_usable(work, settings)
    if not (settings.overwrite or settings.detect_only):
        for job in work.jobs:
            require_absent(Path(job.target))
