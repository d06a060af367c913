"""Runs the product's own analysis over labelled shots, up to where the rule applies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import tee

from anonymizer.analysis.analyser import Analyser
from anonymizer.analysis.search import Search
from anonymizer.analysis.tracking.follower import Follower, Ripe
from anonymizer.analysis.tracking.timeline import LOOK_AHEAD_S
from anonymizer.analysis.tracking.window import Window
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Moment
from calibration.datasets.photo import LabelledPhoto

type Shot = Iterable[tuple[Frame, LabelledPhoto | None]]
"""Frames in order, each with its truth if that is known."""


@dataclass(frozen=True)
class Example:
    """A labelled frame. It has no `window` if there were no tracks."""

    truth: LabelledPhoto
    moment: Moment
    window: Window | None


def examples_in(shot: Shot, search: Search) -> list[Example]:
    to_analyse, to_label = tee(shot)
    ripe = _followed((frame for frame, _ in to_analyse), search)
    pairs = zip(ripe, to_label, strict=True)
    return [Example(truth, moment, window) for (moment, (window,)), (_, truth) in pairs if truth]


def _followed(frames: Iterable[Frame], search: Search) -> Iterator[Ripe]:
    follower = Follower([search.temporal_rule], LOOK_AHEAD_S)
    for visit, sightings in Analyser([search]).sightings(frames):
        yield from follower.step(visit, sightings)
    yield from follower.flush()
