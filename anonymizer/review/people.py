"""One card for each person or plate that has a mask, and the timeline's bars, after the edits."""

import math

import numpy as np
from msgspec import Struct

from anonymizer.core.boxes import intersection
from anonymizer.plan.edits import (
    Correction,
    Edits,
    Match,
    accepted_tracks,
    of_kind,
    tracks_judged,
    visible_persons,
)
from anonymizer.plan.groups import peaks_of, starts_of
from anonymizer.plan.summary import Runs
from anonymizer.review.found import Found

COMPANY_FRAMES = 60  # How many of a person's frames are searched for others beside them.


class Card(Struct, array_like=True):
    """`persons` are those that the operator confirmed as one; the least of them is the `id`.

    The card's picture is that of `track` on `frame`. One that is not `likely` is covered only to
    be safe.
    """

    id: int
    kind: int
    persons: list[int]
    tracks: list[int]
    first: int
    last: int
    frame: int
    track: int
    likely: int


class People:
    def __init__(self, found: Found, edits: Edits) -> None:
        self._found, self._edits = found, edits
        self._runs = runs = _masked(found.summary.runs, edits)
        self._card_ids = runs.person.copy()
        for person, card_id in _card_ids(of_kind(edits, Match)).items():
            self._card_ids[runs.person == person] = card_id

    def cards(self) -> list[Card]:
        """The most prominent first."""
        order = np.argsort(self._card_ids, kind="stable")
        runs, ids = self._runs[order], self._card_ids[order]
        starts = starts_of(ids)
        best = runs[peaks_of(runs.clarity, starts)]
        shown_for = np.add.reduceat(runs.last - runs.first + 1, starts)
        prominence = best.clarity + 8 * np.log(shown_for)
        accepted = np.isin(runs.track, accepted_tracks(self._edits))
        likely = np.maximum.reduceat(runs.likely | accepted, starts)
        firsts = np.minimum.reduceat(runs.first, starts)
        lasts = np.maximum.reduceat(runs.last, starts)
        ends = np.append(starts[1:], len(runs))[: len(starts)]
        columns = ids[starts], best.kind, firsts, lasts, best.clearest, best.track, likely
        table = np.column_stack([starts, ends, *columns])[np.lexsort([-prominence, -likely])]
        persons, tracks = runs.person.tolist(), runs.track.tolist()
        return [
            Card(id_, kind, sorted({*persons[start:end]}), sorted({*tracks[start:end]}), *rest)
            for start, end, id_, kind, *rest in table.tolist()
        ]

    def bars(self) -> list[list[int]]:
        """Each is a card's id, a first and a last frame, and whether it is left visible then."""
        runs = self._runs
        visible = np.isin(runs.person, visible_persons(self._edits))
        visible &= ~np.isin(runs.track, tracks_judged(self._edits, "someone-else"))
        bars = np.column_stack([self._card_ids, runs.first, runs.last, visible])
        return bars[np.argsort(runs.first, kind="stable")].tolist()

    def possible_matches(self, card_id: int) -> tuple[Card, list[Card]]:
        """A card, and those that may be the same person: not seen beside them, nor ruled out."""
        cards = self.cards()
        own = next((card for card in cards if card.id == card_id), None)
        if own is None:
            raise ValueError("that person has no mask any more")
        others = {*own.persons, *self._company(own)}
        for match in of_kind(self._edits, Match):
            if not match.same and {match.person, match.other} & {*own.persons}:
                others |= {match.person, match.other}
        return own, [
            card for card in cards if card.kind == own.kind and others.isdisjoint(card.persons)
        ]

    def _company(self, card: Card) -> set[int]:
        """A mask that touches the person's own is no proof of company: it may be a double."""
        runs = self._runs[self._card_ids == card.id]
        frames = np.concatenate(
            [np.arange(a, b + 1) for a, b in zip(runs.first, runs.last, strict=True)]
        )
        company = set()
        for frame in np.unique(frames[:: math.ceil(len(frames) / COMPANY_FRAMES)]).tolist():
            regions = self._found.recording.regions_on(frame)
            boxes = regions.xyxy.astype(float)
            own = boxes[np.isin(regions.person, card.persons) & regions.seen]
            if len(own):
                apart = ~intersection(boxes[:, None], own).any(axis=1)
                company |= {*regions.person[apart & regions.seen].tolist()}
        return company


def _masked(runs: Runs, edits: Edits) -> Runs:
    """The runs that have a mask, or would have but for their person being left visible."""
    accepted = np.isin(runs.track, accepted_tracks(edits))
    false = np.isin(runs.track, tracks_judged(edits, "false"))
    runs = runs[((runs.clarity > 0) | accepted) & ~false]
    for correction in of_kind(edits, Correction):
        own = runs.person == correction.person
        runs.first[own] = np.maximum(runs.first[own], correction.first)
        runs.last[own] = np.minimum(runs.last[own], correction.last)
    return runs[runs.first <= runs.last]


def _card_ids(matches: list[Match]) -> dict[int, int]:
    """For each person that was matched with others, the least of them all."""
    groups: dict[int, set[int]] = {}
    for match in (match for match in matches if match.same):
        joined = {
            *groups.get(match.person, [match.person]),
            *groups.get(match.other, [match.other]),
        }
        groups |= dict.fromkeys(joined, joined)
    return {person: min(group) for person, group in groups.items()}
