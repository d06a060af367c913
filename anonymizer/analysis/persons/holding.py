"""Keeps a person covered while their face is turned away or hidden, by following their body."""

from collections.abc import Iterator, Sequence

import numpy as np

from anonymizer.analysis.persons.appearance import CHEST, difference, looks_of
from anonymizer.analysis.persons.person import Person
from anonymizer.core.boxes import Floats, areas, centres, holds, intersection, sizes
from anonymizer.core.canvas import Canvas
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Moment, Regions

HELD_EVIDENCE = 0.0  # Even odds that some of the face shows.
KNOWN_AFTER_S, LOST_AFTER_S, SMALLEST_PX = 0.5, 0.4, 32
STEPS = 0.12 * np.mgrid[-2:3, -2:3].reshape(2, -1).T  # Places to try, in face sizes.
BESIDE = np.array([(-1.5, 0), (1.5, 0)])
SAME_CHEST, STANDS_OUT = 0.1, 1.5  # A difference of looks, and how much more that beside it is.
MOST_BEHIND = 0.2
SHARPNESS, STEP_COST = 0.008, 0.02


class Holder:
    """Each stretch for which someone is held is a track, numbered from `numbers`."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._tracks: dict[Person, int] = {}

    def step(self, frame: Frame, faces: Regions, faded: Sequence[Person]) -> list[Regions]:
        """A region for each of the `faded` people whose body is still there."""
        moment, tracks, held = faces.moment, {}, []
        for person in faded:
            xyxy = _search(person, frame.canvas(), moment) if _is_known(person, moment) else None
            if xyxy is not None and _is_in_the_open(xyxy, faces):
                person.move_to(xyxy, moment.time_s)
                track = tracks[person] = self._tracks.get(person) or next(self._numbers)
                names = {"track": track, "person": person.number}
                held.append(Regions.of(moment, xyxy, HELD_EVIDENCE, seen=False, **names))
        self._tracks = tracks
        return held


def _is_known(person: Person, moment: Moment) -> bool:
    is_recent = moment.time_s - person.placed_s < LOST_AFTER_S
    is_large = bool(sizes(person.xyxy) >= SMALLEST_PX)
    return is_recent and is_large and person.clear_for_s >= KNOWN_AFTER_S


def _is_in_the_open(xyxy: Floats, faces: Regions) -> bool:
    """Past the edge or behind another face, there is nothing left to cover."""
    plain = faces.xyxy[faces.seen & (faces.evidence > HELD_EVIDENCE)].astype(float)
    is_behind = (intersection(plain, xyxy) > MOST_BEHIND * areas(xyxy)).any()
    return bool(holds(np.array([0, 0, *faces.moment.size]), centres(xyxy)) and not is_behind)


def _search(person: Person, canvas: Canvas, moment: Moment) -> Floats | None:
    """Where the head is, going by the chest under it, which looks much the same from behind."""
    coasted = person.velocity * (moment.time_s - person.placed_s) / 2
    shifts = np.vstack([STEPS, BESIDE]) * sizes(person.xyxy) + coasted
    looks = looks_of(canvas, person.xyxy + np.tile(shifts, 2))
    near, beside = np.split(difference(looks, person.look, CHEST), [len(STEPS)])
    # A wall of the chest's colour would hold a mask after the person has gone.
    if not near.min() < np.minimum(SAME_CHEST, beside.min() / STANDS_OUT):
        return None
    cost = difference(looks[: len(STEPS)], person.look) + STEP_COST * np.hypot(*STEPS.T)
    weights = np.exp((cost.min() - cost) / SHARPNESS)
    return person.xyxy + np.tile(weights @ shifts[: len(STEPS)] / weights.sum(), 2)
