"""Decides from the records what a batch must do, and publishes what its workers deliver."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from anonymizer.core.atomic import as_output_error, discard, publish
from anonymizer.core.stored import json_text
from anonymizer.errors import OutputError
from anonymizer.plan.file_plan import FilePlan
from anonymizer.run.delivery import Delivery, failure
from anonymizer.run.jobs import Job, Worklist
from anonymizer.run.record import Entry, Record, stamp
from anonymizer.run.report import FileReport
from anonymizer.run.worker import Outcome, Worker
from anonymizer.settings import Settings

# Where and how fast it runs, and what is told by the detectors' own signatures instead.
NOT_IN_RECIPE = {"overwrite", "workers", "cluster", "device", "models", "detectors", "calibration"}
UNKEPT = "no record could be kept, so a later run cannot resume this one"


class Task(NamedTuple):
    """A job that has to be done, and the stamp that its input had beforehand."""

    job: Job
    recipe: str
    input_stamp: str | None


class Ledger:
    """The records of all the folders that one batch writes to. `maker` names program and models."""

    def __init__(self, worker: Worker, maker: str, *, resumes: bool) -> None:
        self._worker, self._maker, self._resumes = worker, maker, resumes
        self._records: dict[tuple[Path, bool], Record] = {}

    def close(self) -> None:
        for record in self._records.values():
            with suppress(OutputError):  # All that is left are hashes, which only save time.
                record.commit()
            record.close()

    def open(self, jobs: Sequence[Job]) -> None:
        """So that a damaged record stops the run, rather than each of its files."""
        for job in jobs:
            self._record(job)

    def consult(self, job: Job, plan: FilePlan | None) -> Outcome | Task:
        """What an earlier run made of it, if that still holds. Raises if a file is in the way."""
        recipe = recipe_of(self._worker.settings, self._maker, plan)
        task = Task(job, recipe, stamp(Path(job.source)))
        if self._worker.settings.overwrite:
            return task
        entries = [self._replaceable(job, output) for output in self._worker.outputs(job)]
        if not (entries and (first := entries[0]) and all(entries)):
            return task
        wanted = self._record(job).sha256(Path(job.source)), task.recipe
        if any(entry and (entry.input_sha256, entry.recipe) != wanted for entry in entries):
            return task
        return self._recalled(job, first) or task

    def settle(self, delivered: Sequence[tuple[Task, Delivery]]) -> Iterator[tuple[Job, Outcome]]:
        """Note the files, and only then give them their names."""
        for task, delivery in delivered:
            self._note(task, delivery)
        for record in {self._record(task.job) for task, _ in delivered}:
            record.commit()
        for (job, *_), delivery in delivered:
            try:
                for staged in delivery.files:
                    self._publish(job, *staged)
            except OutputError as error:
                for staged in delivery.files:
                    discard(staged.partial)
                yield job, Outcome(failure(job, error))
                continue
            if delivery.files and self._resumes and not self._record(job).path:
                delivery.outcome.report.warnings.append(UNKEPT)
            yield job, delivery.outcome

    def _record(self, job: Job) -> Record:
        folder, beside = place = _place(job)
        if place not in self._records:
            is_kept = self._resumes and self._worker.outputs(job)
            opened = Record.of(folder, beside=beside) if is_kept else Record(folder, None)
            self._records[place] = opened
        return self._records[place]

    def _replaceable(self, job: Job, output: Path) -> Entry | None:
        """The entry of what lies at `output`, or None if nothing does."""
        if not os.path.lexists(output):
            return None
        record = self._record(job)
        source = Path(job.source)
        remedy = "use --overwrite to replace it"
        if (entry := record.entry(output)) is None:
            raise OutputError(
                f"{output}: already exists, and no record says that it is ours; {remedy}"
            )
        # Cameras repeat their names from card to card, and the first card may be wiped by now.
        if entry.input != _named(source) and entry.input_sha256 != record.sha256(source):
            other = os.fsdecode(entry.input) or "another run"
            raise OutputError(f"{output}: already exists, and was made from {other}; {remedy}")
        return entry

    def _recalled(self, job: Job, entry: Entry) -> Outcome | None:
        wants_plan = self._worker.records_plans
        try:
            report = msgspec.convert(json.loads(entry.report), FileReport)
            plan = msgspec.msgpack.decode(entry.plan or b"", type=FilePlan) if wants_plan else None
        except ValueError, TypeError, msgspec.DecodeError:
            return None
        report.status = "skipped"
        return Outcome(report, plan and replace(plan, name=job.name))

    def _note(self, task: Task, delivery: Delivery) -> None:
        report, plan = delivery.outcome
        source = Path(task.job.source)
        if not (delivery.files and report.input_sha256):
            return
        record = self._record(task.job)
        # An input that changed meanwhile, as one does that is still being copied, is redone.
        recipe = task.recipe if stamp(source) == task.input_stamp else ""
        record.remember(source, task.input_stamp if recipe else None, report.input_sha256)
        entry = Entry(_named(source), report.input_sha256, recipe, json_text(report), _packed(plan))
        for staged in delivery.files:
            record.note(staged.target, staged.sha256, entry)

    def _publish(self, job: Job, target: Path, partial: Path, sha256: str) -> None:
        with as_output_error(target):
            try:
                publish(partial, target, overwrite=self._worker.settings.overwrite)
            except OutputError:
                self._replaceable(job, target)
                publish(partial, target, overwrite=True)
        self._record(job).remember(target, stamp(target), sha256)


def recipe_of(settings: Settings, maker: str, plan: FilePlan | None) -> str:
    """A hash of all that decides an output besides its input."""
    deciding = {k: v for k, v in settings.as_json().items() if k not in NOT_IN_RECIPE}
    recipe = hashlib.sha256(json.dumps([maker, deciding]).encode())
    if plan:  # Block by block, since they may be on disk.
        rest = replace(plan, recording=replace(plan.recording, packed_blocks=[]))
        for part in chain([_packed(rest) or b""], plan.recording.packed_blocks):
            recipe.update(part)
    return recipe.hexdigest()


def is_our_side_file(work: Worklist, path: Path) -> bool:
    """Whether an earlier run of this batch wrote it, and nobody has changed it since."""
    with _first_record(work) as record:
        return bool(record and record.entry(path))


def note_side_file(work: Worklist, path: Path) -> None:
    with _first_record(work) as record:
        if record and (sha256 := record.sha256(path)):
            record.note(path, sha256, Entry())
            record.commit()


@contextmanager
def _first_record(work: Worklist) -> Iterator[Record | None]:
    folder, beside = _place(work.jobs[0])
    record = Record.existing(folder, beside=beside) if work.is_batch else None
    try:
        yield record
    finally:
        if record:
            record.close()


def _place(job: Job) -> tuple[Path, bool]:
    """The folder that a record is of, and whether it is one of outputs, to be kept beside."""
    return (job.folder, True) if job.folder else (Path(job.target).parent, False)


def _named(source: Path) -> bytes:
    return os.fsencode(os.path.abspath(source))


def _packed(plan: FilePlan | None) -> bytes | None:
    """Without its names, which need not be UTF-8, and which decide nothing."""
    if plan is None:
        return None
    nameless = replace(plan, name="", recording=replace(plan.recording, name=""))
    return msgspec.msgpack.encode(nameless, order="deterministic")
