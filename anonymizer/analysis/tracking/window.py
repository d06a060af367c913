"""The examined frames around the one being decided, as each track met them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from anonymizer.analysis.tracking.history import History
from anonymizer.analysis.tracking.timeline import Timeline
from anonymizer.core.boxes import Flags, Floats, Indices, areas, intersection, sizes
from anonymizer.core.columns import Integers

CLARITY_POWER, LEAST_CLARITY = 3, 0.1
GROUP_SHARES = (0.4, 0.8)  # Of the picture's shorter side.
SURE_LIFT = 6.0  # On average over a track's frames.
LOOK_S = 0.2  # A frame that shows for longer than this counts as several.


@dataclass(frozen=True)
class Window:
    """Arrays are `(frames, tracks, ...)`, but the first three have one row, and `sides` two.

    - `places` are the tracks' latest boxes.
    - `company` is the log count of the tracks that are sure, or 0 if there are none. It fades
      for a track too large to be one of a group.
    - `boxes`, `lifts` and `conflicts` are the sightings. A lift of 0 means unseen.
    - `travel` is how far each track is from where it is on the frame being decided.
    - `ages_s` is each frame's time minus that of the frame being decided.
    - `looks` is how many looks the frame counts for. A look at a part of it counts for none,
      since that can find a face but cannot miss one.
    - `clarity` is near 0 where the picture's edge left the detectors little chance.
    - `sides` are the last frame up to now that looked at a track, and the first from now on.
    """

    serials: Integers
    places: Floats
    company: Floats
    boxes: Floats
    lifts: Floats
    conflicts: Floats
    travel: Floats
    ages_s: Floats
    looks: Floats
    clarity: Floats
    sides: Indices

    @classmethod
    def around_now(cls, timeline: Timeline, history: History) -> Self | None:
        """None if there are no tracks."""
        if not len(history.tracks):
            return None
        now, has_sightings = timeline.now, history.cells["lift"].any(axis=1).tolist()
        examined = {
            row: entry
            for row, entry in enumerate(timeline.entries)
            if entry.shot == now.shot and (entry.is_whole or has_sightings[row])
        }
        rows, entries = list(examined), examined.values()
        cells, travel = history.cells[rows], history.cells["travel"]
        ages_s = np.array([[entry.time_s - now.time_s] for entry in entries])
        looks = np.array([[e.is_whole * max(e.shown_s / LOOK_S, 1)] for e in entries])
        looked = (looks > 0) | (cells["lift"] > 0)
        path = history.tracks.xyxy + np.tile(cells["travel"] - travel[-1], 2)
        in_view = intersection(path, np.array([0, 0, *now.thumbnail.picture_size], float))
        sure = np.count_nonzero((looks * cells["lift"]).sum(axis=0) > SURE_LIFT * looks.sum())
        shares = sizes(history.tracks.xyxy) / min(now.thumbnail.picture_size)
        return cls(
            serials=history.tracks.serial[None],
            places=history.tracks.xyxy[None].copy(),
            company=np.log(max(int(sure), 1)) * np.interp(shares, GROUP_SHARES, (1, 0))[None],
            boxes=cells["box"],
            lifts=cells["lift"],
            conflicts=cells["conflict"],
            travel=cells["travel"] - travel[timeline.current],
            ages_s=np.broadcast_to(ages_s, looked.shape),
            looks=np.broadcast_to(looks, looked.shape),
            clarity=np.maximum((in_view / areas(path)) ** CLARITY_POWER, LEAST_CLARITY),
            sides=_nearest_either_way(looked, np.subtract(rows, timeline.current)),
        )

    def of_tracks(self, chosen: Indices) -> Self:
        return type(self)(*(array.take(chosen, axis=1) for array in vars(self).values()))

    def either_side(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each track's values on its two `sides`."""
        return values[self.sides, np.arange(self.sides.shape[1])]


def _nearest_either_way(looked: Flags, offsets: Indices) -> Indices:
    distance = np.where(looked, np.abs(offsets)[:, None], np.inf)
    sides = (offsets <= 0, offsets >= 0)
    return np.array([np.where(side[:, None], distance, np.inf).argmin(axis=0) for side in sides])
