"""Frames as the render will paint them, made small, with the outlines that the page draws."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from threading import Lock
from typing import Literal

import numpy as np
from msgspec import Struct

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import Pixels
from anonymizer.core.regions import Regions
from anonymizer.media.photo.page import Page
from anonymizer.plan.decision import Decided
from anonymizer.plan.doubts import under_other_masks
from anonymizer.plan.edits import Drawing, Edits, of_kind, tracks_judged, visible_persons
from anonymizer.plan.recording import Recording
from anonymizer.render.renderer import Policy, render
from anonymizer.review.drafts import Drafts
from anonymizer.review.footage import Footage
from anonymizer.review.pictures import reduced, to_jpeg
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import TARGETS

OUTLINED_WITHIN = 1.0  # Fainter near misses would only clutter the picture.

State = Literal["covered", "visible", "removed", "near", "drawn"]


class Outline(Struct, omit_defaults=True):
    state: State
    box: list[float]
    shape: int
    kind: int | None = None
    track: int | None = None
    person: int | None = None
    drawing: int | None = None


class Shown(Struct):
    frame: int
    size: tuple[int, int]
    outlines: list[Outline]


@dataclass(frozen=True)
class Display:
    """How frames are to be shown. With `detect_only` in the `settings`, they stay uncovered."""

    settings: Settings
    edits: Edits
    longest_px: int


@dataclass
class _Reduced(Page):
    """Masks are measured in `full_size`, whatever the number of samples."""

    full_size: tuple[int, int] = (0, 0)

    @property
    def size(self) -> tuple[int, int]:
        return self.full_size


class Preview:
    def __init__(self, recording: Recording, footage: Footage, drafts: Drafts) -> None:
        self._recording, self._footage, self._drafts = recording, footage, drafts
        self._lock = Lock()
        self._playing: Iterator[tuple[Shown, bytes]] = iter(())
        self._expected: tuple[int, Display] | None = None

    def frames(self, first: int, count: int, display: Display) -> list[tuple[Shown, bytes]]:
        """A request that carries on from the last one keeps its covers' colours and fades."""
        with self._lock:
            if (first, display) != self._expected:
                self._playing = _shown(self._pictures(first), display)
            self._expected = None
            frames = list(islice(self._playing, count))
            self._expected = first + count, display
        return frames

    def draft(self, frame: int, display: Display) -> list[tuple[Shown, bytes]]:
        number, rgb = self._drafts.near(frame)
        return list(_shown([(rgb, self._recording.regions_on(number))], display))

    def _pictures(self, first: int) -> Iterator[tuple[Pixels, Regions]]:
        for regions in self._recording.regions(first):
            self._drafts.give_way()
            yield self._footage.rgb(regions.moment.frame), regions


def _shown(
    pictures: Iterable[tuple[Pixels, Regions]], display: Display
) -> Iterator[tuple[Shown, bytes]]:
    def small(rgb: Pixels, regions: Regions) -> _Reduced:
        return _Reduced(reduced(rgb, display.longest_px), "RGB", full_size=regions.moment.size)

    pages = ((small(rgb, regions), regions) for rgb, regions in pictures)
    for page, decided in render(pages, Policy.of(display.settings, display.edits)):
        moment = decided.regions.moment
        outlines = [*_found(decided, display), *_drawn(moment.frame, display.edits)]
        yield Shown(moment.frame, moment.size, outlines), to_jpeg(page.samples)


def _found(decided: Decided, display: Display) -> Iterator[Outline]:
    regions, ratio = decided.regions, display.settings.ratio
    had_mask = should_cover(decided.staked, ratio)
    had_mask |= np.isin(regions.track, tracks_judged(display.edits, "cover"))
    is_kept = np.isin(regions.person, visible_persons(display.edits))
    near = should_cover(decided.staked + OUTLINED_WITHIN, ratio) & ~is_kept
    near &= ~under_other_masks(decided.outlines, decided.covered)
    conditions = [decided.covered, had_mask & is_kept, had_mask, near]
    states = np.select(conditions, ["covered", "visible", "removed", "near"], "")
    shown = states != ""
    columns = states, decided.outlines.round(1), regions.kind, regions.track, regions.person
    shapes = {int(kind): int(target.shape) for kind, target in TARGETS.items()}
    for state, box, kind, track, person in zip(*(c[shown].tolist() for c in columns), strict=True):
        yield Outline(state, box, shapes[kind], kind, track, person)


def _drawn(frame: int, edits: Edits) -> Iterator[Outline]:
    for drawing in of_kind(edits, Drawing):
        if drawing.shows_on(frame):
            box = drawing.box_on(frame).round(1).tolist()
            yield Outline("drawn", box, int(drawing.shape), drawing=drawing.id)
