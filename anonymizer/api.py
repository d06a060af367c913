"""The library's two entry points. Neither prints nor exits."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from anonymizer.analysis.finder import PROMPT, FaceFinder
from anonymizer.core.atomic import require_absent
from anonymizer.core.boxes import Pixels
from anonymizer.errors import AnonymizerError, InputError, SettingsError
from anonymizer.media.formats import STANDARD_STREAM
from anonymizer.media.photo.page import Page
from anonymizer.plan.decision import Decision
from anonymizer.plan.storage import Plan
from anonymizer.render.painter import Painter
from anonymizer.run.batch import Worker, cores_for, failure, run_batch
from anonymizer.run.jobs import Place, Worklist, list_jobs
from anonymizer.run.pipeline import Progress
from anonymizer.run.report import FileReport, Report
from anonymizer.settings import DEFAULT_COST_RATIO, Settings


def anonymize(
    source: Place | Sequence[Place],
    target: Place | None = None,
    *,
    plan: Place | None = None,
    save_plan: Place | None = None,
    report: Place | None = None,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Report:
    """Cover the faces in a file, a folder, several of them, or a stream.

    `options` are those of `Settings`. A single input that fails raises `AnonymizerError`; in a
    batch, failures are listed in the report and the other files are done. `progress` counts
    frames for one input and files for a batch. Setting `stop` finishes a live recording, and
    abandons anything else.
    """
    settings = Settings(**options)
    work = list_jobs([source] if isinstance(source, str | os.PathLike) else source, target)
    plan_path, new_plan, report_path = (Path(p) if p else None for p in (plan, save_plan, report))
    work.require_apart(plan_path, new_plan, report_path, settings.calibration)
    if plan or save_plan or settings.cluster:
        require_files(work)
    if settings.cluster and target == STANDARD_STREAM:
        raise SettingsError("a cluster writes files, not standard output")
    if plan and save_plan:
        raise SettingsError("--plan and --save-plan cannot be used together")
    if new_plan and not settings.overwrite:
        require_absent(new_plan)
    origin = Plan.load(plan_path) if plan_path else FaceFinder.load(settings)
    run = Run(work, settings, origin, new_plan, report_path)
    return run.execute(progress, stop)


@dataclass(frozen=True)
class Run:
    work: Worklist
    settings: Settings
    origin: FaceFinder | Plan
    save_plan: Path | None = None
    save_report: Path | None = None

    @property
    def cost_ratio(self) -> float:
        usual = self.origin.cost_ratio if isinstance(self.origin, Plan) else DEFAULT_COST_RATIO
        return self.settings.cost_ratio or usual

    def execute(self, progress: Progress | None, stop: Event | None) -> Report:
        began, settings, jobs = time.perf_counter(), self.settings, self.work.jobs
        records = self.save_plan is not None
        worker = Worker(settings, self.cost_ratio, self.origin, records, cores_for(settings), stop)
        if self.work.is_batch or settings.cluster:
            outcomes = run_batch(worker, jobs, progress, resume=self.work.is_batch)
        else:
            try:
                outcomes = [worker.run(jobs[0], progress)]
            except AnonymizerError as error:
                self._report([failure(jobs[0], error)], began)
                raise
        if self.save_plan:
            Plan(self.cost_ratio, [plan for _, plan in outcomes if plan]).save(self.save_plan)
        return self._report([report for report, _ in outcomes], began)

    def _report(self, files: list[FileReport], began: float) -> Report:
        used = {option.name: getattr(self.settings, option.name) for option in fields(Settings)}
        used = {
            name: str(value) if isinstance(value, Path) else value for name, value in used.items()
        }
        detectors = self.origin.ensemble.names if isinstance(self.origin, FaceFinder) else []
        report = Report(
            settings=used | {"cost_ratio": float(self.cost_ratio), "detectors": detectors},
            seconds=round(time.perf_counter() - began, 3),
            files=files,
            not_media=[str(path) for path in self.work.not_media],
        )
        if self.save_report:
            report.save(self.save_report)
        return report


def require_files(work: Worklist) -> None:
    if not all(isinstance(job.source, Path) for job in work.jobs):
        raise SettingsError("plans, review and clusters work on files, not on streams")


def anonymize_frames(
    frames: Iterable[Pixels], fps: float | None = 25, **options: Any
) -> Iterator[Pixels]:
    """Yield a covered copy of each upright RGB array, `(height, width, 3)` of uint8.

    Results lag by the look-ahead. With `fps=None` the arrays are unrelated photos, and do not lag.
    """
    settings = Settings(**options)
    if fps is not None and not 0 < fps < np.inf:
        raise SettingsError(f"fps must be a positive number or None, not {fps!r}")
    finder = FaceFinder.load(settings)
    pages = (_page(rgb, index, fps) for index, rgb in enumerate(frames))
    analysed = finder.find(pages, cores_for(settings), PROMPT)
    decision = Decision(settings.cost_ratio or DEFAULT_COST_RATIO)
    painter = Painter(settings.style, settings.rgb)

    def covered() -> Iterator[Pixels]:
        for index, (page, faces) in enumerate(analysed):
            painter.cover(page.canvas(), decision.masks(faces, index), page.time_s)
            yield page.samples

    return covered()


def _page(rgb: Pixels, index: int, fps: float | None) -> Page:
    samples = np.array(rgb, order="C")  # A copy, since callers often reuse their buffer.
    if samples.dtype != np.uint8 or samples.shape[2:] != (3,) or not samples.size:
        raise InputError(
            f"frame {index}: expected uint8 of shape (height, width, 3), "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    return Page(samples, "RGB", index / (fps or 1), still=fps is None)
