"""The library's entry points. None prints or exits."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from anonymizer.analysis.analyser import PROMPT
from anonymizer.core.atomic import require_absent
from anonymizer.core.boxes import Pixels
from anonymizer.core.threads import usable_cores
from anonymizer.errors import InputError, SettingsError
from anonymizer.media.formats import STANDARD_STREAM
from anonymizer.media.photo.page import Page
from anonymizer.plan.storage import Choices, Plan
from anonymizer.render.renderer import Policy, render
from anonymizer.run.jobs import Place, Worklist, list_jobs
from anonymizer.run.paths import require_writable
from anonymizer.run.report import Report
from anonymizer.run.run import Run
from anonymizer.run.worker import Progress
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser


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
    plan_path, new_path, report_path = (Path(p) if p else None for p in (plan, save_plan, report))
    work.require_apart(plan_path, new_path, report_path, settings.calibration)
    if plan or save_plan or settings.cluster or settings.keep:
        require_files(work)
    if settings.keep and work.is_batch:
        raise SettingsError("--keep points at someone in one file; for several, use --review")
    if settings.cluster and target == STANDARD_STREAM:
        raise SettingsError("a cluster writes files, not standard output")
    if new_path and not settings.overwrite:
        require_absent(new_path)
    for path in filter(None, (new_path, report_path)):
        require_writable(path)
    with ExitStack() as stack:
        followed = stack.enter_context(closing(Plan.open(plan_path))) if plan_path else None
        made = stack.enter_context(closing(Plan.new(new_path, Choices()))) if new_path else None
        result = Run(work, settings, followed, made, report_path).execute(progress, stop)
        if made:
            made.save_as(made.path)
    return result


def require_files(work: Worklist) -> None:
    if not all(isinstance(job.source, Path) for job in work.jobs):
        raise SettingsError("plans, review, clusters and --keep work on files, not on streams")


def anonymize_frames(
    frames: Iterable[Pixels], fps: float | None = 25, **options: Any
) -> Iterator[Pixels]:
    """Yield a covered copy of each upright RGB array, `(height, width, 3)` of uint8.

    Results lag by the look-ahead. With `fps=None` the arrays are unrelated photos, and do not lag.
    """
    settings = Settings(**options)
    if fps is not None and not 0 < fps < np.inf:
        raise SettingsError(f"fps must be a positive number or None, not {fps!r}")
    if settings.keep:
        raise SettingsError("keep works on files, which can be read twice, and not on arrays")
    pages = (_page(rgb, index, fps) for index, rgb in enumerate(frames))
    analysed = load_analyser(settings).analyse(pages, settings.workers or usable_cores(), PROMPT)
    return (page.samples for page, _ in render(analysed, Policy.of(settings)))


def _page(rgb: Pixels, index: int, fps: float | None) -> Page:
    samples = np.array(rgb, order="C")  # A copy, since callers often reuse their buffer.
    if samples.dtype != np.uint8 or samples.shape[2:] != (3,) or not samples.size:
        raise InputError(
            f"frame {index}: expected uint8 of shape (height, width, 3), "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    return Page(samples, "RGB", index / (fps or 1), still=fps is None)
