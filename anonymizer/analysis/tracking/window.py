"""The examined frames around the one being decided, as each track met them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from anonymizer.analysis.tracking.history import History
from anonymizer.analysis.tracking.timeline import Timeline
from anonymizer.core.boxes import Flags, Floats, Indices, areas, centres, holds, intersection

CLARITY_POWER, LEAST_CLARITY = 3, 0.1


@dataclass(frozen=True)
class Window:
    """Arrays are `(frames, tracks, ...)`.

    - `boxes`, `lifts` and `conflicts` are the sightings. A lift of 0 means unseen.
    - `travel` is how far each track is from where it is on the frame being decided.
    - `ages_s` is each frame's time minus that of the frame being decided.
    - `examined` says whether the detectors looked at the track's place.
    - `clarity` is near 0 where the picture's edge left them little chance.
    - `sides` has two rows: the last frame up to now that examined it, and the first from now on.
    """

    boxes: Floats
    lifts: Floats
    conflicts: Floats
    travel: Floats
    ages_s: Floats
    examined: Flags
    clarity: Floats
    sides: Indices

    @classmethod
    def around_now(cls, timeline: Timeline, history: History) -> Self:
        now, entries = timeline.now, timeline.entries
        rows = [n for n, entry in enumerate(entries) if len(entry.foci) and entry.shot == now.shot]
        cells, travel = history.cells[rows], history.cells["travel"]
        places = history.tracks.xyxy + np.tile(cells["travel"] - travel[-1], 2)
        examined = _in_focus([entries[row].foci for row in rows], centres(places))
        examined |= cells["lift"] > 0
        ages_s = np.array([entries[row].time_s - now.time_s for row in rows])
        in_view = intersection(places, np.array([0, 0, *now.thumbnail.picture_size])) / areas(
            places
        )
        return cls(
            boxes=cells["box"],
            lifts=cells["lift"],
            conflicts=cells["conflict"],
            travel=cells["travel"] - travel[timeline.current],
            ages_s=np.broadcast_to(ages_s[:, None], examined.shape),
            examined=examined,
            clarity=np.maximum(in_view**CLARITY_POWER, LEAST_CLARITY),
            sides=_nearest_either_way(examined, np.subtract(rows, timeline.current)),
        )

    def of_tracks(self, chosen: Indices) -> Self:
        return replace(self, **{name: a.take(chosen, axis=1) for name, a in vars(self).items()})

    def either_side(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each track's values on its two `sides`."""
        return values[self.sides, np.arange(self.sides.shape[1])]


def _in_focus(foci: list[Floats], points: Floats) -> Flags:
    """Whether any box of each frame holds each of that frame's points."""
    counts = [len(boxes) for boxes in foci]
    held = holds(np.concatenate(foci)[:, None], points.repeat(counts, axis=0))
    return np.asarray(np.logical_or.reduceat(held, np.cumsum(counts) - counts))


def _nearest_either_way(examined: Flags, offsets: Indices) -> Indices:
    distance = np.where(examined, np.abs(offsets)[:, None], np.inf)
    sides = (offsets <= 0, offsets >= 0)
    return np.array([np.where(side[:, None], distance, np.inf).argmin(axis=0) for side in sides])
