"""Gives each face of a stream its person."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from anonymizer.analysis.persons.appearance import difference, looks_of
from anonymizer.analysis.persons.holding import HELD_EVIDENCE, Holder
from anonymizer.analysis.persons.parts import Parts, doubles_among, is_hidden_by
from anonymizer.analysis.persons.person import Person
from anonymizer.core.boxes import Flags, Floats, centres, sizes
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Kind, Regions

LIKELY_EVIDENCE, CLEAR_EVIDENCE = 0.0, 3.0
UPDATE_S = 0.11
WAITING_S = 0.7  # How long a new face that may be someone's stays nobody's.
JUST_NOW_S = 0.15  # Someone who was hardly ever clear can be picked up again only this soon.
CLEAR_LEAD = 0.25  # Of the best link over any rival, as a share of the limits.
COMPANY_EVIDENCE, COMPANY_SIZES = 0.0, 4.0  # How likely and near a head must be to be mistaken.


class Linker:
    """Call `step` for each frame in order. It adds no delay. New numbers come from `numbers`."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers, self._shot = numbers, 0
        self._cast = _Cast(numbers)

    def step(self, frame: Frame, regions: Regions) -> Regions:
        if regions.moment.shot != self._shot:
            self._shot = regions.moment.shot
            self._cast = _Cast(self._numbers)
        is_face = regions.kind == Kind.FACE
        if is_face.all():
            return self._cast.step(frame, regions)
        return self._cast.step(frame, regions[is_face]).followed_by([regions[~is_face]])


class _Cast:
    """The people of one shot. Each has one track at a time, and any number of parts."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._holder = Holder(numbers)
        self._parts = Parts()
        self._people: list[Person] = []
        self._waiting_since_s: dict[int, float] = {}
        self._renumbered: dict[int, int] = {}
        self._updated_s = -np.inf

    def step(self, frame: Frame, faces: Regions) -> Regions:
        time_s = faces.moment.time_s
        rows = {t: row for row, t in enumerate(faces.track.tolist())}
        for person in self._people.copy():
            person.row = rows.get(person.track)
            if person.is_forgotten(time_s):
                self._release(person)
                self._people.remove(person)
        if not (len(faces) or self._people):
            self._parts, self._waiting_since_s = Parts(), {}
            return faces
        is_plain = faces.seen & (faces.evidence > LIKELY_EVIDENCE)
        if time_s - self._updated_s >= UPDATE_S:
            self._update(frame, faces, is_plain)

        is_host = np.zeros(len(faces), bool)
        is_host[[person.row for person in self._people if person.row is not None]] = True
        parts, hosts = self._parts.find(faces, is_host)
        is_new = ~is_host & (faces.evidence > LIKELY_EVIDENCE)
        doubles, originals = doubles_among(faces, is_host)
        is_new[parts] = is_new[doubles] = False
        self._welcome(frame, faces, np.flatnonzero(is_new).tolist(), is_plain)

        numbers = np.array([self._number_of(track) for track in rows], np.int32)
        for person in self._people:
            if person.row is not None:
                numbers[person.row] = person.number
                if not person.has_company(time_s):  # Or it may be someone right behind them.
                    numbers[doubles[originals == person.row]] = person.number
        numbers[parts] = numbers[hosts]
        faded = [p for p in self._people if p.row is None or faces.evidence[p.row] < HELD_EVIDENCE]
        faces = replace(faces, person=numbers)
        if len(parts):
            boxes = faces.xyxy.astype(float)
            hidden = parts[is_hidden_by(boxes[parts], boxes[hosts])]
            faces = faces[np.delete(np.arange(len(faces)), hidden)]
        return faces.followed_by(self._holder.step(frame, faces, faded))

    def _update(self, frame: Frame, faces: Regions, is_plain: Flags) -> None:
        """Check that each track still shows its person, and learn from those in plain sight."""
        present = {p.row: p for p in self._people if p.row is not None and faces.seen[p.row]}
        if not present:
            return
        time_s = self._updated_s = faces.moment.time_s
        xyxy = faces.xyxy[list(present)].astype(float)
        looks = looks_of(frame.canvas(), xyxy)
        has_company = _have_company(xyxy, faces)
        changes = difference(looks, np.array([person.look for person in present.values()]))
        for n, (row, person) in enumerate(present.items()):
            if has_company[n]:
                person.in_company_s = time_s
            if not person.could_look(changes[n], time_s):
                self._release(person)
            elif is_plain[row]:
                person.meet(xyxy[n], time_s)
                person.learn(looks[n], changes[n])
                if faces.evidence[row] > CLEAR_EVIDENCE:
                    person.clear_for_s += UPDATE_S

    def _welcome(self, frame: Frame, faces: Regions, rows: list[int], is_plain: Flags) -> None:
        """Give each of those faces to the one absent person whom it fits, or to a new person."""
        time_s = faces.moment.time_s
        tracks = faces.track[rows].tolist()
        self._waiting_since_s = {t: self._waiting_since_s.get(t, time_s) for t in tracks}
        if not rows:
            return
        known = [person for person in self._people if _can_return(person, time_s)]
        absent = [person for person in known if person.row is None or not is_plain[person.row]]
        xyxy = faces.xyxy[rows].astype(float)
        looks = looks_of(frame.canvas(), xyxy)
        misfit = np.reshape([p.misfit(xyxy, looks, time_s) for p in absent], (-1, len(rows)))
        links = dict(_clear_links(misfit))
        may_fit = misfit.min(axis=0, initial=np.inf) < 1 + 2 * CLEAR_LEAD
        for n, (track, row) in enumerate(zip(tracks, rows, strict=True)):
            has_waited = time_s - self._waiting_since_s[track] > WAITING_S
            if n in links:
                person = absent[links[n]]
                person.meet(xyxy[n], time_s)
                self._release(person)
            elif is_plain[row] and (has_waited or not may_fit[n]):
                person = Person(self._number_of(track), xyxy[n], looks[n], time_s, time_s)
                self._people.append(person)
            else:
                continue
            person.track, person.row = track, row

    def _release(self, person: Person) -> None:
        """Their track may go on, but must not pass for theirs by its number."""
        self._renumbered[person.track] = next(self._numbers)
        person.track, person.row = 0, None

    def _number_of(self, track: int) -> int:
        """What a face goes by while it is nobody's, and keeps if it proves to be someone new."""
        return self._renumbered.get(track, track)


def _can_return(person: Person, time_s: float) -> bool:
    has_just_gone = person.row is None and time_s - person.seen_s < JUST_NOW_S
    return has_just_gone or person.clear_for_s > 2 * UPDATE_S


def _have_company(xyxy: Floats, faces: Regions) -> Flags:
    """Whether another head of like size is near each of those."""
    others = faces.xyxy[faces.evidence > COMPANY_EVIDENCE].astype(float)
    size = sizes(xyxy)[:, None]
    distances = np.linalg.norm(centres(xyxy)[:, None] - centres(others), axis=-1) / size
    is_near = (distances > 0.6) & (distances < COMPANY_SIZES)
    return np.asarray((is_near & (np.abs(np.log2(sizes(others) / size)) < 1)).any(axis=1))


def _clear_links(misfit: Floats) -> Iterator[tuple[int, int]]:
    """Each face and person, of `(people, faces)`, that fit each other far better than any other."""
    for person, face in zip(*np.nonzero(misfit < 1), strict=True):
        rivals = np.append(np.delete(misfit[person], face), np.delete(misfit[:, face], person))
        if misfit[person, face] + CLEAR_LEAD < rivals.min(initial=np.inf):
            yield int(face), int(person)
