"""Turns the points and zones that a user typed into edits of a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from anonymizer.core.boxes import Floats, centres, ellipse_reach, intersection
from anonymizer.core.masks import Shape
from anonymizer.core.places import Point, Zone
from anonymizer.core.regions import Kind, Moment
from anonymizer.errors import SettingsError
from anonymizer.plan.decision import Decided, Decision
from anonymizer.plan.edits import Drawing, KeepVisible, by_key, of_kind
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.recording import Recording

LISTED_FACES = 3


def with_people_kept(plan: FilePlan, points: Sequence[Point], cost_ratio: float) -> FilePlan:
    kept = (KeepVisible(_person_at(point, plan.recording, cost_ratio)) for point in points)
    return replace(plan, edits={**plan.edits, **by_key(kept)})


def with_zones(plan: FilePlan, zones: Sequence[Zone]) -> FilePlan:
    return replace(plan, edits={**plan.edits, **by_key(_drawings(plan, zones))})


def require_zones_inside(zones: Sequence[Zone], name: str, moment: Moment) -> None:
    """A zone that covers nothing was mistyped, and what it was meant for is bare.

    The first frame tells, so that no long run or stream goes on in vain.
    """
    for zone in zones if moment.frame == 0 else ():
        if not intersection(np.array(zone.box), np.array([0, 0, *moment.size], float)):
            width, height = moment.size
            raise SettingsError(
                f"{name}: --zone {zone} is outside the picture, of {width}x{height}"
            )


def require_zones_begun(zones: Sequence[Zone], name: str, last: Moment) -> None:
    for zone in zones:
        if not zone.overlaps(last.time_s, last.until_s) and zone.start_s > last.time_s:
            raise SettingsError(
                f"{name}: it ends before --zone {zone} begins, at {last.until_s:g} s"
            )


def _person_at(point: Point, recording: Recording, cost_ratio: float) -> int:
    frame = _frame_at(point, recording)
    decided = Decision(cost_ratio)(recording.regions_on(frame))
    is_face = decided.covered & (decided.regions.kind == Kind.FACE)
    faces = decided.regions[is_face]
    place = np.array([point.x, point.y])
    under = ellipse_reach(decided.outlines[is_face], place) <= 1
    if not under.any():
        raise SettingsError(f"{recording.name}: nobody is at {point}; {_nearest(decided, place)}")
    # A face's own box says more than its margin, and a sure face more than a doubt upon it.
    reach = ellipse_reach(faces.xyxy.astype(float), place)
    return int(faces.person[np.where(under, reach - faces.chance, np.inf).argmin()])


def _frame_at(point: Point, recording: Recording) -> int:
    if recording.times_ms[-1] == recording.times_ms[0]:  # A photo, whose pages have no times.
        return 0
    if point.time_s is None:
        raise SettingsError(f"{recording.name}: say when to look, as in --keep {point}@1.5")
    end_s = recording.moment(len(recording) - 1).until_s
    if not 0 <= point.time_s <= end_s:
        raise SettingsError(f"{recording.name}: --keep {point} is outside its {end_s:g} s")
    return max(int(np.searchsorted(recording.times_ms, round(1000 * point.time_s), "right")) - 1, 0)


def _nearest(decided: Decided, place: Floats) -> str:
    faces = decided.regions[decided.covered & (decided.regions.kind == Kind.FACE)]
    faces = faces[faces.is_likely] if faces.is_likely.any() else faces
    middles = centres(faces.xyxy.astype(float)).round()
    nearest = middles[np.hypot(*(middles - place).T).argsort()[:LISTED_FACES]]
    if not len(nearest):
        return "no face is covered on that frame"
    return "the nearest faces are at " + " and ".join(str(Point(x, y)) for x, y in nearest)


def _drawings(plan: FilePlan, zones: Sequence[Zone]) -> Iterator[Drawing]:
    """One for each zone that the plan does not hold yet."""
    drawn = of_kind(plan.edits, Drawing)
    first_id = 1 + max((drawing.id for drawing in drawn), default=-1)
    moments = [plan.recording.moment(n) for n in range(len(plan.recording))] if zones else []
    for number, zone in enumerate(zones, first_id):
        shown = [m.frame for m in moments if zone.overlaps(m.time_s, m.until_s)]
        frames = tuple(sorted({*shown[:1], *shown[-1:]}))
        boxes = (zone.box,) * len(frames)
        if frames and not any((d.frames, d.boxes) == (frames, boxes) for d in drawn):
            yield Drawing(number, Shape.RECTANGLE, frames, boxes)
