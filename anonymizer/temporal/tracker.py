"""Follows faces through a stream, deciding each frame from its past and its near future."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from anonymizer.boxes import (
    Floats,
    Indices,
    areas,
    around,
    centres,
    containing,
    extents,
    intersection,
    paired_iou,
    sizes,
)
from anonymizer.cover.shape import STEADIED_PADDING_PX, mask_around
from anonymizer.evidence.fusion import Sightings
from anonymizer.faces import Faces
from anonymizer.temporal.motion import Motion, Thumbnail
from anonymizer.temporal.pooling import pool_boxes, pool_lift

LOOK_AHEAD_S, MEMORY_S = 0.6, 1.0
MOST_FRAMES_EACH_WAY = 150  # Bounds memory above 250 frames a second.
FLASH_S = 0.3  # A scene that returns this soon was never cut.
REACH = 0.9  # How far, in face sizes, a sighting may be from where its track was expected.
LEAST_LIFT = 0.5  # Fainter tracks are left out of the result.
SAME_FACE_IOU, CROSSING_IOU = 0.45, 0.2
SURE_EVIDENCE = 1.0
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


class Tracker:
    """Call `advance` and `observe` for each frame, then `flush`.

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

    def advance(self, time_s: float, thumbnail: Thumbnail) -> Motion | None:
        """Take the next frame, and return the motion into it if it carries on from the last."""
        row = np.zeros((1, len(self._tracks)), _CELL)
        motion, carried, shot = None, None, 0
        if self._moments:
            motion = Motion(self._moments[-1].thumbnail, thumbnail)
            carried, shot = self._link(motion, time_s, thumbnail)
            moved = carried.forward(centres(self._tracks["box"]))
            self._tracks["box"] += np.tile(moved, 2)
            row["travel"] = self._cells["travel"][-1] + moved
        self._moments.append(_Moment(time_s, thumbnail, carried, shot))
        self._cells = np.concatenate([self._cells, row])
        return motion if motion and motion.same_scene else None

    def observe(self, sightings: Sightings) -> list[Faces]:
        """Take that frame's sightings, and return the faces of each frame that is now decided."""
        time_s = self._moments[-1].time_s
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
        owner = self._match(xyxy, lifts, time_s)
        new = owner < 0
        owner[new] = len(self._tracks) + np.arange(new.sum())
        self._begin_tracks(xyxy[new])
        tracks, row = self._tracks, self._cells[-1]
        row["box"][owner], row["lift"][owner] = xyxy, lifts
        row["conflict"][owner] = sightings.conflict[kept]
        tracks["box"][owner], tracks["seen_s"][owner] = xyxy, time_s
        tracks["strength"][owner] = np.maximum(lifts, 0.8 * tracks["strength"][owner])

    def _match(self, xyxy: Floats, lifts: Floats, time_s: float) -> Indices:
        """Each sighting's track, or -1. The closest pairs go first, and strong ones before weak."""
        expected = self._tracks["box"]
        reach = 2 * REACH * np.repeat(sizes(expected)[:, None], 2, axis=1)
        sighting, track = containing(centres(xyxy), around(centres(expected), reach))
        found, wanted = xyxy[sighting], expected[track]
        offset = np.hypot(*(centres(found) - centres(wanted)).T) / sizes(wanted)
        misfit = offset + np.abs(np.log(sizes(found) / sizes(wanted)))
        strength = np.minimum(lifts[sighting], self._tracks["strength"][track])
        cost = misfit + 0.5 * (time_s - self._tracks["seen_s"][track]) - 0.05 * strength
        order = np.argsort(cost)
        order = order[misfit[order] < REACH]
        owner, taken = [-1] * len(xyxy), set()
        for one, other in zip(sighting[order].tolist(), track[order].tolist(), strict=True):
            if owner[one] < 0 and other not in taken:
                owner[one] = other
                taken.add(other)
        return np.array(owner, np.intp)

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
        ages_s = np.array([m.time_s - now.time_s for m in self._moments if m.shot == now.shot])
        window = self._cells[: len(ages_s)]
        lift = pool_lift(window["lift"], ages_s)
        shown = np.flatnonzero(lift > LEAST_LIFT)
        cells, lift = window.take(shown, axis=1), lift[shown]
        here = cells[self._next]
        seen = here["lift"] > 0
        xyxy = pool_boxes(cells["box"], cells["lift"], cells["travel"] - here["travel"], ages_s)
        # Steadiness must never cost the face as this very frame shows it.
        own = around(centres(here["box"]), 0.85 * extents(here["box"]))
        own = np.where((seen & (here["lift"] > lift / 2))[:, None], own, xyxy)
        xyxy = np.hstack([np.minimum(xyxy, own)[:, :2], np.maximum(xyxy, own)[:, 2:]])

        evidence = self._floor + lift
        in_view = intersection(xyxy, np.array([0, 0, *now.thumbnail.picture_size])) > 0
        redundant, crossing = _overlaps(xyxy, evidence, seen)
        kept = in_view & ~redundant
        names = self._name(shown[kept], crossing[kept], seen[kept], now.time_s)
        masks = mask_around(
            xyxy[kept], evidence[kept], now.thumbnail.picture_size, STEADIED_PADDING_PX
        )
        return Faces.of(names, masks, evidence[kept], here["conflict"][kept], seen[kept], now.shot)

    def _name(
        self, shown: Indices, crossing: np.ndarray, seen: np.ndarray, time_s: float
    ) -> Indices:
        """Tracks' numbers. One gets a new number wherever it may have passed to another person."""
        tracks = self._tracks[shown]
        returned = seen & (tracks["shown_s"] != 0) & (time_s - tracks["shown_s"] > IDENTITY_S)
        fresh = (tracks["name"] == 0) | (tracks["crossing"] != crossing) | returned
        tracks["name"][fresh] = self._names + 1 + np.arange(fresh.sum())
        self._names += int(fresh.sum())
        tracks["crossing"], tracks["shown_s"][seen] = crossing, time_s + 1e-9
        self._tracks[shown] = tracks
        return np.asarray(tracks["name"], np.intp)


def _overlaps(xyxy: Floats, evidence: Floats, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which faces only echo a stronger one, and which cross another that is surely real."""
    first, second = containing(centres(xyxy), around(centres(xyxy), 1.6 * extents(xyxy)))
    first, second = first[first != second], second[first != second]
    overlap = paired_iou(xyxy[first], xyxy[second])
    inside = intersection(xyxy[first], xyxy[second]) > 0.85 * areas(xyxy[first])
    echo = (evidence[first] < evidence[second]) & (overlap > CROSSING_IOU)
    echo &= inside | (~seen[first] & (overlap > SAME_FACE_IOU))
    redundant, crossing = np.zeros((2, len(xyxy)), bool)
    redundant[first[echo]] = True
    rivals = (overlap > CROSSING_IOU) & (
        np.minimum(evidence[first], evidence[second]) > SURE_EVIDENCE
    )
    rivals &= np.abs(np.log(sizes(xyxy)[first] / sizes(xyxy)[second])) < REACH / 2
    crossing[first[rivals]] = crossing[second[rivals]] = True
    return redundant, crossing
