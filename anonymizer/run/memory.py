"""Pictures that a caller holds in memory: a photo's bytes, and arrays."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from threading import Event

import numpy as np

from anonymizer.analysis.analyser import PROMPT
from anonymizer.core.boxes import Pixels
from anonymizer.core.threads import usable_cores
from anonymizer.errors import InputError, SettingsError
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.source import PhotoSource
from anonymizer.plan.decision import Decided
from anonymizer.plan.edits import NO_EDITS
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.pointing import require_zones_begun, require_zones_inside, with_people_kept
from anonymizer.plan.recording import record
from anonymizer.render.renderer import Policy, render
from anonymizer.run.stages import analyse
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser

BYTES_NAME, ARRAYS_NAME = "the bytes given", "the arrays given"


def render_photo(data: bytes, settings: Settings) -> tuple[PhotoSource, list[Decided]]:
    source = PhotoSource(data, BYTES_NAME, settings)
    edits = NO_EDITS
    cores = settings.workers or usable_cores()
    analysed = list(analyse(source, load_analyser(settings), cores, Event()))
    if settings.points:
        recording = record((regions for _, regions in analysed), source.name)
        plan = FilePlan(source.name, "", settings.target_names, recording)
        edits = with_people_kept(plan, settings.points, settings.ratio).edits
    rendered = render(analysed, Policy.of(settings, edits))
    return source, [decided for _, decided in _with_zones_checked(rendered, settings, source.name)]


def render_arrays(
    frames: Iterable[Pixels], fps: float | None, settings: Settings
) -> Iterator[tuple[Page, Decided]]:
    if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise SettingsError(f"fps must be a positive number or None, not {fps!r}")
    if settings.keep:
        raise SettingsError("keep works on files, which can be read twice, and not on arrays")
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise InputError(f"expected a sequence of arrays, not {type(frames).__name__}")
    pages = (_page(rgb, index, fps) for index, rgb in enumerate(frames))
    analysed = load_analyser(settings).analyse(pages, settings.workers or usable_cores(), PROMPT)
    return _with_zones_checked(render(analysed, Policy.of(settings)), settings, ARRAYS_NAME)


def _with_zones_checked[F](
    rendered: Iterable[tuple[F, Decided]], settings: Settings, name: str
) -> Iterator[tuple[F, Decided]]:
    moment = None
    for frame, decided in rendered:
        require_zones_inside(settings.zones, name, moment := decided.regions.moment)
        yield frame, decided
    if moment:
        require_zones_begun(settings.zones, name, moment)


def _page(rgb: Pixels, index: int, fps: float | None) -> Page:
    samples = np.array(rgb, order="C")  # A copy, since callers often reuse their buffer.
    if samples.dtype != np.uint8 or samples.shape[2:] != (3,) or not samples.size:
        raise InputError(
            f"frame {index}: expected uint8 of shape (height, width, 3), "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    return Page(samples, "RGB", index / (fps or 1), still=fps is None)
