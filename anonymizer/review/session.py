"""The state of one review: the plan, its undo history, and the render."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import msgspec
import numpy as np

from anonymizer.api import Run
from anonymizer.core.boxes import extents
from anonymizer.core.faces import Faces
from anonymizer.core.masks import Masks
from anonymizer.errors import AnonymizerError
from anonymizer.plan.storage import Edits, FilePlan, Plan
from anonymizer.review import views
from anonymizer.review.edits import DrawFace, Edit, SetRatio
from anonymizer.review.follow import follow
from anonymizer.review.footage import Footage
from anonymizer.run.report import Report

SMALLEST_DRAWN_PX = 4


class Session:
    """`files` pairs each input with its part of `plan`. `run` says where they are rendered to."""

    def __init__(
        self, run: Run, plan: Plan, plan_path: Path, files: list[tuple[Path, FilePlan]]
    ) -> None:
        self.plan, self.files, self.settings = plan, files, run.settings
        self.finished = Event()
        self.report: Report | None = None
        """Of the last render, for as long as no edit has outdated it."""
        self._run, self._plan_path = run, plan_path
        self._lock = Lock()
        self._history: list[tuple[float, int, Edits]] = []
        self._renderer: Thread | None = None
        self._render_state: dict[str, Any] = {"state": "idle"}
        # One decoder for the player and one for thumbnails, so that neither makes the other seek.
        self.footage: Callable[[int, str], Footage] = lru_cache(maxsize=3)(self._open)
        self._tracks = lru_cache(maxsize=2)(
            lambda file: list(views.track_summaries(files[file][1]))
        )
        self._doubts = lru_cache(maxsize=64)(
            lambda file, ratio: views.doubts_in(files[file][1], ratio)
        )

    def _open(self, file: int, purpose: str) -> Footage:
        path, plan = self.files[file]
        return Footage(path, plan.times_ms)

    def overview(self) -> dict[str, Any]:
        return {
            "cost_ratio": self.plan.cost_ratio,
            "files": [plan.name for _, plan in self.files],
            "can_undo": bool(self._history),
            "render": self._render_state,
        }

    def details(self, file: int) -> dict[str, Any]:
        plan = self.files[file][1]
        return {
            "size": plan.size,
            "times_ms": plan.times_ms,
            "cuts": plan.cuts,
            "tracks": self._tracks(file),
        }

    def corrections(self, file: int) -> dict[str, Any]:
        edits = self.files[file][1].edits
        drawn = [{"id": t.id, "first": t.frames[0], "last": t.frames[-1]} for t in edits.drawn]
        return {
            "visible": edits.visible,
            "accepted": edits.accepted,
            "zones": edits.zones,
            "drawn": drawn,
        }

    def doubts(self, file: int) -> object:
        return self._doubts(file, self.plan.cost_ratio)

    def masks(self, file: int, frame: int) -> tuple[Faces, Masks]:
        plan = self.files[file][1]
        faces = next(plan.faces(frame, frame + 1))
        return faces, plan.decision(self.plan.cost_ratio).masks(faces, frame)

    def edit(self, file: int, edit: Edit) -> None:
        """Apply and save an edit, or raise ValueError and change nothing."""
        with self._lock:
            plan, ratio = self.files[file][1], self.plan.cost_ratio
            before = ratio, file, plan.edits
            if isinstance(edit, SetRatio):
                ratio, edits = edit.value, plan.edits
            elif isinstance(edit, DrawFace):
                edits = self._with_drawn(file, edit)
            else:
                edits = edit.applied(plan.edits)
            plan.check(edits)
            self._store(ratio, file, edits)
            self._history.append(before)

    def undo(self) -> int | None:
        """Return the file whose last edit was taken back."""
        with self._lock:
            if not self._history:
                return None
            self._store(*self._history[-1])
            return self._history.pop()[1]

    def _store(self, ratio: float, file: int, edits: Edits) -> None:
        if self._render_state["state"] == "running":
            raise ValueError("wait for the render to finish")
        plan = self.files[file][1]
        before = self.plan.cost_ratio, plan.edits
        self.plan.cost_ratio, plan.edits = ratio, edits
        try:
            self.plan.save(self._plan_path)
        except AnonymizerError:
            self.plan.cost_ratio, plan.edits = before
            raise
        self.report, self._render_state = None, {"state": "idle"}

    def _with_drawn(self, file: int, edit: DrawFace) -> Edits:
        plan = self.files[file][1]
        box = np.array(edit.box, float).clip(0, plan.size * 2)
        if edit.frame >= len(plan.times_ms) or extents(box).min() < SMALLEST_DRAWN_PX:
            raise ValueError("draw a larger box, inside the picture")
        taken = [int(plan.rows[:, 1].max(initial=0)), *(track.id for track in plan.edits.drawn)]
        track = follow(self.footage(file, "player").rgb, plan, edit.frame, box, max(taken) + 1)
        return msgspec.structs.replace(plan.edits, drawn=(*plan.edits.drawn, track))

    def start_render(self) -> None:
        with self._lock:
            if self._render_state["state"] != "running":
                self._render_state = {"state": "running", "done": 0, "total": None}
                self._renderer = Thread(target=self._render)
                self._renderer.start()

    def close(self) -> None:
        self.finished.set()
        if self._renderer:
            self._renderer.join()

    def _render(self) -> None:
        def progress(done: int, total: int | None) -> None:
            self._render_state = {"state": "running", "done": done, "total": total}

        errors = ["the render failed; see the terminal"]
        try:
            self.report = self._run.execute(progress, self.finished)
            errors = [str(file.error) for file in self.report.failures]
        except AnonymizerError as error:
            errors = [str(error)]
        finally:
            outputs = [str(job.target) for job in self._run.work.jobs]
            self._render_state = {
                "state": "failed" if errors else "done",
                "errors": errors,
                "outputs": outputs,
            }
