"""Brings a command's inputs and options into a plan, analysing only what it does not hold."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from anonymizer.errors import InputError
from anonymizer.plan.file_plan import fingerprint
from anonymizer.plan.pointing import (
    require_zones_begun,
    require_zones_inside,
    with_people_kept,
    with_zones,
)
from anonymizer.plan.storage import Choices, Entry, Plan
from anonymizer.run.delivery import failure
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.report import FileReport
from anonymizer.run.run import Run
from anonymizer.run.worker import Progress
from anonymizer.settings import Settings

CHOICES_NOTE, PLACES_NOTE = "asked choices", "asked places"


class _AskedChoices(Struct):
    cost_ratio: float | None = None
    mask_scale: float | None = None


class _AskedPlaces(Struct):
    keep: list[str] = []
    zone: list[str] = []


@dataclass(frozen=True)
class Intake:
    """`jobs` are by their number in the plan. `failures` are inputs that cannot be reviewed."""

    jobs: dict[int, Job]
    failures: list[FileReport]


def was_reviewed(plan: Plan) -> bool:
    return bool(plan.notes(CHOICES_NOTE, _AskedChoices))


def take_choices(plan: Plan, settings: Settings, *, is_repeat: bool) -> None:
    """A command that is only repeated leaves the choices as the operator set them.

    `is_repeat` says so of a plan that does not know which command began it.
    """
    asked = _AskedChoices(settings.cost_ratio, settings.mask_scale)
    kept = plan.choices
    before = plan.notes(CHOICES_NOTE, _AskedChoices).get(0, asked if is_repeat else _AskedChoices())
    ratio = asked.cost_ratio if asked.cost_ratio != before.cost_ratio else None
    scale = asked.mask_scale if asked.mask_scale != before.mask_scale else None
    plan.choose(Choices(float(ratio or kept.cost_ratio), float(scale or kept.mask_scale)))
    plan.keep_notes(CHOICES_NOTE, {0: asked})


def take_files(
    plan: Plan, work: Worklist, settings: Settings, progress: Progress | None, *, must_hold: bool
) -> Intake:
    """Each file joins the plan as soon as it is analysed, so a stopped analysis resumes."""
    hashes, failures = _hashes(work)
    held = _held(plan, hashes)
    if new := [job for job in hashes if job not in held]:
        if must_hold:
            raise InputError(f"{new[0].source}: the plan was made for another file")
        failures += _analyse(plan, replace(work, jobs=new), settings, progress, held)
        held = _held(plan, hashes)
    if not held:
        raise InputError(f"none of the inputs can be read: {failures[0].error}")
    for job, entry in held.items():
        if settings.targets and (missing := set(settings.target_names) - set(entry.targets)):
            remedy = "name a new one with --save-plan"
            raise InputError(
                f"{job.source}: its plan was made without {', '.join(missing)}; {remedy}"
            )
    jobs = {held[job].number: job for job in work.jobs if job in held}
    _take_places(plan, list(jobs), settings)
    return Intake(jobs, failures)


def _hashes(work: Worklist) -> tuple[dict[Job, str], list[FileReport]]:
    hashes, failures = {}, []
    for job in work.jobs:
        try:
            if not Path(job.source).is_file():  # Reading a named pipe might never end.
                raise InputError(f"{job.source}: not a regular file")
            hashes[job] = fingerprint(Path(job.source))
        except InputError as error:
            failures.append(failure(job, error))
    return hashes, failures


def _held(plan: Plan, hashes: dict[Job, str]) -> dict[Job, Entry]:
    """Identical files each have their own entry. A renamed one takes its entry along."""
    spare: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in plan.entries():
        spare[entry.sha256][entry.name] = entry
    held = {job: spare[sha].pop(job.name) for job, sha in hashes.items() if job.name in spare[sha]}
    for job, sha256 in hashes.items():
        if job not in held and len(spare[sha256]) == 1:
            _, held[job] = spare[sha256].popitem()
            plan.rename(held[job].number, job.name)
    return held


def _analyse(
    plan: Plan,
    work: Worklist,
    settings: Settings,
    progress: Progress | None,
    held: dict[Job, Entry],
) -> list[FileReport]:
    choices = plan.choices
    searched = next((entry.targets for entry in held.values()), None)
    settings = replace(
        settings,
        cost_ratio=choices.cost_ratio,
        mask_scale=choices.mask_scale,
        targets=settings.targets or searched,
        keep=(),
        zone=(),
        detect_only=True,
    )
    plan.replaces_files = False  # Another review may have analysed and edited it meanwhile.
    return Run(work, settings, new_plan=plan).execute(progress).failures


def _take_places(plan: Plan, numbers: list[int], settings: Settings) -> None:
    """`--keep` and `--zone` become edits once, so that what the operator undoes stays undone."""
    notes = plan.notes(PLACES_NOTE, _AskedPlaces)
    for number in numbers:
        before = notes.get(number, _AskedPlaces())
        points = [point for point in settings.points if str(point) not in before.keep]
        zones = [zone for zone in settings.zones if str(zone) not in before.zone]
        if points or zones:
            file = plan.file(number)
            require_zones_inside(zones, file.name, file.recording.moment(0))
            require_zones_begun(zones, file.name, file.recording.moment(len(file.recording) - 1))
            edited = with_zones(with_people_kept(file, points, plan.choices.cost_ratio), zones)
            plan.edit(number, [edit for key, edit in edited.edits.items() if key not in file.edits])
            asked = _AskedPlaces(
                [*before.keep, *map(str, points)], [*before.zone, *map(str, zones)]
            )
            plan.keep_notes(PLACES_NOTE, {number: asked})
