"""Follows faces through a stream, deciding each frame from its past and its near future."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from anonymizer.analysis.evidence.fusion import Sightings
from anonymizer.analysis.tracking.association import match, overlaps
from anonymizer.analysis.tracking.motion import Motion, Thumbnail
from anonymizer.analysis.tracking.pooling import clarity_of, pool_boxes, pool_lift
from anonymizer.analysis.tracking.schedule import Turn
from anonymizer.core.boxes import (
    Flags,
    Floats,
    Indices,
    around,
    centres,
    enclosing,
    extents,
    holds,
    intersection,
)
from anonymizer.core.faces import Faces
from anonymizer.core.frame import AnyFrame
from anonymizer.render.shape import STEADIED_PADDING, mask_around

LOOK_AHEAD_S, MEMORY_S = 0.6, 1.0
MOST_FRAMES_EACH_WAY = 150  # Bounds memory above 250 frames a second.
FLASH_S = 0.3  # A scene that returns this soon was never cut.
LEAST_LIFT = 0.5  # Fainter tracks are left out of the result.
IDENTITY_S = 0.5  # Unseen for longer, a face may come back as someone else's.

_CELL = np.dtype([("box", "f4", 4), ("lift", "f4"), ("conflict", "f4"), ("travel", "f4", 2)])
_TRACK = np.dtype(
    [
        ("box", "f4", 4),  # Where it is on the newest frame.
        ("seen_s", "f8"),
        ("strength", "f4"),
        ("name", "i4"),  # The number that it goes by in the results; 0 until it has one.
        ("crossing", "?"),
        ("shown_s", "f8"),  # When it was last seen on a decided frame.
    ]
)


@dataclass
class _Moment:
    time_s: float
    thumbnail: Thumbnail
    motion: Motion | None
    shot: int
    focus: Floats | None


class Tracker:
    """Call `step` for each frame, then `flush`.

    Results lag by at most `look_ahead_s`.

    Sightings with no more evidence than `floor` are ignored. Nothing here depends on the cost
    ratio, which is why raising it can only add masks.
    """

    def __init__(self, floor: float, look_ahead_s: float = LOOK_AHEAD_S) -> None:
        self._floor, self._look_ahead_s = floor, look_ahead_s
        self._moments: list[_Moment] = []
        self._cells = np.zeros((0, 0), _CELL)  # Moments by tracks.
        self._tracks = np.zeros(0, _TRACK)
        self._next = 0  # The first moment not yet decided.
        self._names = 0
        self._decided_shot = 0

    def step(self, turn: Turn[AnyFrame], sightings: Sightings | None) -> list[Faces]:
        """Take the next frame, and return the faces of each frame that is now decided.

        `sightings` is None for a frame that was not examined.
        """
        time_s, thumbnail, motion = turn.frame.time_s, turn.thumbnail, turn.motion
        row, shot = np.zeros((1, len(self._tracks)), _CELL), 0
        if motion:
            motion, shot = self._link(motion, time_s, thumbnail)
            moved = motion.forward(centres(self._tracks["box"]))
            self._tracks["box"] += np.tile(moved, 2)
            row["travel"] = self._cells["travel"][-1] + moved
        self._moments.append(_Moment(time_s, thumbnail, motion, shot, turn.focus))
        self._cells = np.concatenate([self._cells, row])
        if sightings:
            self._add_sightings(sightings, time_s)
        return list(self._decide_until(time_s - self._look_ahead_s))

    def flush(self) -> list[Faces]:
        return list(self._decide_until(np.inf))

    def _link(self, motion: Motion, time_s: float, thumbnail: Thumbnail) -> tuple[Motion, int]:
        """The motion of tracks into a new frame, and its shot. Undoes a cut that was a flash."""
        last = self._moments[-1]
        if motion.same_scene:
            return motion, last.shot
        for index in reversed(range(max(self._next - 1, 0), len(self._moments) - 1)):
            before, after = self._moments[index : index + 2]
            if time_s - after.time_s > FLASH_S:
                break
            if before.shot != after.shot:
                across = Motion(before.thumbnail, thumbnail)
                if across.same_scene:
                    for moment in self._moments[index:]:
                        moment.shot = before.shot
                    return across, before.shot
        return motion, last.shot + 1

    def _add_sightings(self, sightings: Sightings, time_s: float) -> None:
        kept = sightings.evidence > self._floor
        xyxy, lifts = sightings.xyxy[kept], sightings.evidence[kept] - self._floor
        known = self._tracks
        owner = match(xyxy, lifts, known["box"], known["strength"], time_s - known["seen_s"])
        new = owner < 0
        owner[new] = len(self._tracks) + np.arange(new.sum())
        self._begin_tracks(xyxy[new])
        tracks, row = self._tracks, self._cells[-1]
        row["box"][owner], row["lift"][owner] = xyxy, lifts
        row["conflict"][owner] = sightings.conflict[kept]
        tracks["box"][owner], tracks["seen_s"][owner] = xyxy, time_s
        tracks["strength"][owner] = np.maximum(lifts, 0.8 * tracks["strength"][owner])

    def _begin_tracks(self, xyxy: Floats) -> None:
        """Add tracks, traced back through the frames that are still to be decided."""
        if not len(xyxy):
            return
        columns = np.zeros((len(self._moments), len(xyxy)), _CELL)
        travel, points = columns["travel"], centres(xyxy)
        for index in reversed(range(self._next, len(self._moments) - 1)):
            motion, later = self._moments[index + 1].motion, travel[index + 1]
            assert motion is not None
            travel[index] = later + motion.backward(points + later)
        travel[: self._next] = travel[self._next]
        self._cells = np.concatenate([self._cells, columns], axis=1)
        self._tracks = np.concatenate([self._tracks, np.zeros(len(xyxy), _TRACK)])

    def _decide_until(self, time_s: float) -> Iterator[Faces]:
        while self._next < len(self._moments) and (
            self._moments[self._next].time_s <= time_s + 1e-6
            or len(self._moments) - self._next > MOST_FRAMES_EACH_WAY
        ):
            self._forget()
            yield self._decide()
            self._next += 1

    def _forget(self) -> None:
        """Drop the frames, and then the tracks, that have no say from the next frame on."""
        now = self._moments[self._next]
        stale = sum(
            moment.shot != now.shot or moment.time_s < now.time_s - MEMORY_S
            for moment in self._moments[: self._next]
        )
        stale = max(stale, self._next - MOST_FRAMES_EACH_WAY)
        del self._moments[:stale]
        self._next -= stale
        alive = self._cells["lift"][stale:].any(axis=0)
        self._cells, self._tracks = self._cells[stale:].compress(alive, axis=1), self._tracks[alive]
        if now.shot != self._decided_shot:
            self._tracks["name"], self._decided_shot = 0, now.shot

    def _decide(self) -> Faces:
        now = self._moments[self._next]
        rows = [
            n for n, m in enumerate(self._moments) if m.focus is not None and m.shot == now.shot
        ]
        ages_s = np.array([self._moments[row].time_s - now.time_s for row in rows])
        foci = np.array([self._moments[row].focus for row in rows])
        window = self._cells[rows]
        places = self._tracks["box"] + np.tile(window["travel"] - self._cells["travel"][-1], 2)
        examined = holds(foci[:, None], centres(places)) | (window["lift"] > 0)
        # The examined frames on either side speak for those between them as if they were them.
        sides = _nearest_either_way(examined, np.subtract(rows, self._next))
        beyond_s = ages_s[:, None] - np.clip(ages_s[:, None], *ages_s[sides])
        clarity = clarity_of(places, now.thumbnail.picture_size)
        lift = pool_lift(window["lift"], beyond_s, clarity, examined)
        shown = np.flatnonzero(lift > LEAST_LIFT)
        cells, lift = window.take(shown, axis=1), lift[shown]
        travel = cells["travel"] - self._cells["travel"][self._next, shown]
        xyxy = pool_boxes(cells["box"], cells["lift"], travel, ages_s)
        either_side = sides[:, shown], np.arange(len(shown))
        here = cells[either_side]
        seen, conflict = here["lift"].max(axis=0) > 0, here["conflict"].max(axis=0)
        # Steadiness must never cost the face as those very frames show it.
        own = around(centres(here["box"]) - travel[either_side], 0.85 * extents(here["box"]))
        own = np.where((here["lift"] > lift / 2)[..., None], own, xyxy)
        xyxy = enclosing(np.concatenate([xyxy[None], own]))

        evidence = self._floor + lift
        in_view = intersection(xyxy, np.array([0, 0, *now.thumbnail.picture_size])) > 0
        redundant, crossing = overlaps(xyxy, evidence, seen)
        kept = in_view & ~redundant
        names = self._name(shown[kept], crossing[kept], seen[kept], now.time_s)
        masks = mask_around(
            xyxy[kept], evidence[kept], now.thumbnail.picture_size, STEADIED_PADDING
        )
        return Faces.of(names, masks, evidence[kept], conflict[kept], seen[kept], now.shot)

    def _name(self, shown: Indices, crossing: Flags, seen: Flags, time_s: float) -> Indices:
        """Tracks' numbers. One gets a new number wherever it may have passed to another person."""
        tracks = self._tracks[shown]
        returned = seen & (tracks["shown_s"] != 0) & (time_s - tracks["shown_s"] > IDENTITY_S)
        fresh = (tracks["name"] == 0) | (tracks["crossing"] != crossing) | returned
        tracks["name"][fresh] = self._names + 1 + np.arange(fresh.sum())
        self._names += int(fresh.sum())
        tracks["crossing"], tracks["shown_s"][seen] = crossing, time_s + 1e-9
        self._tracks[shown] = tracks
        return np.asarray(tracks["name"], np.intp)


def _nearest_either_way(examined: Flags, offsets: Indices) -> Indices:
    """For each track, the last row up to offset 0 that examined it, and the first from there on."""
    distance = np.where(examined, np.abs(offsets)[:, None], np.inf)
    sides = (offsets <= 0, offsets >= 0)
    return np.array([np.where(side[:, None], distance, np.inf).argmin(axis=0) for side in sides])
