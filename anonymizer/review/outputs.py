"""Renders a review's files, and knows whether those on disk have the latest edits."""

import hashlib
import json
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Literal

import msgspec
from msgspec import Struct

from anonymizer.errors import AnonymizerError
from anonymizer.plan.storage import Choices, Plan
from anonymizer.review.intake import Intake
from anonymizer.run.jobs import Job
from anonymizer.run.report import Report
from anonymizer.run.resuming import NOT_IN_RECIPE
from anonymizer.run.run import Run
from anonymizer.run.worker import Extras, Worker

NOTE = "written"

State = Literal["current", "stale", "foreign", "absent"]
"""Of an output. A `foreign` one is not the file that this review last wrote."""


class _Written(Struct):
    recipe: str
    stamp: list[tuple[str, int, int]]


class Rendering(Struct):
    running: bool = False
    done: int = 0
    total: int | None = None
    errors: list[str] = []


class Outputs:
    """`run` says how to render, and is given its jobs and its plan each time."""

    def __init__(self, run: Run, plan: Plan, intake: Intake) -> None:
        self.rendering = Rendering()
        self.report: Report | None = None
        """Of the last render."""
        self._run, self._plan, self._intake = run, plan, intake
        self._worker = Worker(run.settings, extras=Extras(mattes=run.files.mattes(run.work)))
        self._recipes: dict[int, tuple[tuple[int, Choices], str]] = {}
        self._lock, self._stop = Lock(), Event()
        self._renderer: Thread | None = None

    def states(self) -> dict[int, State]:
        notes = self._plan.notes(NOTE, _Written)
        recipes = self._current_recipes(self._plan)

        def state(number: int, job: Job) -> State:
            if not (stamp := self._stamp(job)):
                return "absent"
            if number not in notes or notes[number].stamp != stamp:
                return "foreign"
            return "current" if notes[number].recipe == recipes[number] else "stale"

        return {number: state(number, job) for number, job in self._intake.jobs.items()}

    def in_words(self, states: dict[int, State]) -> str:
        """The same sentence for the page and for the terminal."""
        if len(states) == 1:
            ((number, state),) = states.items()
            meanings = {
                "current": "has the latest edits",
                "stale": "lacks the latest edits",
                "foreign": "was not written by this review",
                "absent": "is not written yet",
            }
            return f"{self._paths(self._intake.jobs[number])[0]} {meanings[state]}"
        listed = list(states.values())
        absent = listed.count("absent")
        behind = listed.count("stale") + listed.count("foreign")
        parts = []
        if behind:
            parts.append(f"{behind} of {len(states)} files on disk lack the latest edits")
        if absent:
            parts.append(f"{absent} of {len(states)} files are not written yet")
        return ", and ".join(parts) or f"All {len(states)} files on disk have the latest edits"

    def start_render(self) -> None:
        """Of the edits as they are now. Those made meanwhile are kept for the next."""
        with self._lock:
            if not self.rendering.running:
                self._stop.clear()
                self._renderer = Thread(target=self._render, args=[self._plan.snapshot()])
                self.rendering = Rendering(running=True)
                self._renderer.start()

    def stop_render(self) -> None:
        self._stop.set()
        if self._renderer:
            self._renderer.join()

    def _render(self, snapshot: Plan) -> None:
        errors = ["The render failed; see the terminal."]
        try:
            with closing(snapshot):
                errors = self._write(snapshot)
        except AnonymizerError as error:
            errors = [] if self._stop.is_set() else [str(error)]
        finally:
            self.rendering = Rendering(errors=errors)

    def _write(self, snapshot: Plan) -> list[str]:
        def progress(done: int, total: int | None) -> None:
            self.rendering = Rendering(True, done, total)

        run = self._run
        jobs = self._intake.jobs
        recipes = self._current_recipes(snapshot)
        # A folder's record lets it skip what is current. The page asks before replacing more.
        replaces = not run.work.is_batch or "foreign" in self.states().values()
        settings = replace(run.settings, overwrite=run.settings.overwrite or replaces)
        work = replace(run.work, jobs=list(jobs.values()))
        report = Run(work, settings, snapshot, files=run.files).execute(progress, self._stop)
        errors = [str(file.error) for file in report.failures]
        done = [n for n, file in zip(jobs, report.files, strict=True) if file.status != "failed"]
        report.files += self._intake.failures
        if self._intake.failures and run.files.report:
            report.save(run.files.report)
        self._plan.keep_notes(NOTE, {n: _Written(recipes[n], self._stamp(jobs[n])) for n in done})
        self.report = report
        return errors

    def _current_recipes(self, plan: Plan) -> dict[int, str]:
        """A digest of all that decides each output, so that undoing an edit counts too."""
        choices = plan.choices
        revisions = plan.revisions()
        recipes = {}
        settings = self._run.settings.as_json() | dict.fromkeys(NOT_IN_RECIPE)
        for number in self._intake.jobs:
            basis = (revisions.get(number, -1), choices)
            known = self._recipes.get(number)
            if known is None or known[0] != basis:
                edits = [edit for edit in plan.edits(number).values() if edit.changes_output]
                parts = settings, self._run.files, msgspec.to_builtins([choices, edits])
                digest = hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()
                known = self._recipes[number] = basis, digest
            recipes[number] = known[1]
        return recipes

    def _paths(self, job: Job) -> list[Path]:
        """A file's own outputs, or else what is written about all the files."""
        files = self._run.files
        return self._worker.outputs(job) or list(filter(None, (files.detections, files.report)))

    def _stamp(self, job: Job) -> list[tuple[str, int, int]]:
        """Empty unless all is there."""
        try:
            found = [(path.name, os.stat(path)) for path in self._paths(job)]
        except OSError:
            return []
        return [(name, status.st_size, status.st_mtime_ns) for name, status in found]
