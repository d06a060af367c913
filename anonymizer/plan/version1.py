"""Reads plans of version 1: JSON, with finished masks and the stakes already in the evidence."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct

from anonymizer.core.masks import Shape
from anonymizer.core.regions import HUNDREDTHS, Moment, Regions
from anonymizer.core.stored import read_document
from anonymizer.errors import InputError
from anonymizer.plan.edits import Box, Count, Drawing, Edit, KeepVisible, Number, Verdict, by_key
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.recording import record

FORMAT = "anonymizer-plan"


class _Track(Struct, forbid_unknown_fields=True):
    id: Count
    frames: list[Count]
    masks: list[Number]
    evidence: list[Number]
    conflict: list[Number]
    seen: list[Number]

    def __post_init__(self) -> None:
        lengths = {len(self.masks) / 4, len(self.evidence), len(self.conflict), len(self.seen)}
        if lengths != {len(self.frames)}:
            raise ValueError(f"track {self.id} needs a mask and one of each value per frame")
        if (np.diff(np.reshape(self.masks, (-1, 2, 2)), axis=1) <= 0).any():
            raise ValueError("a mask is empty")

    def regions(self, moment: Moment) -> Regions:
        return Regions.of(
            moment,
            self.masks,
            np.divide(self.evidence, HUNDREDTHS),
            conflict=np.divide(self.conflict, HUNDREDTHS),
            seen=np.greater(self.seen, 0),
            track=self.id,
            takes_stakes=False,
            takes_margin=False,
        )


class _Zone(Struct, forbid_unknown_fields=True):
    first_frame: Count
    last_frame: Count
    box: Box


class _Edits(Struct, forbid_unknown_fields=True):
    visible: set[Count] = set()
    accepted: set[Count] = set()
    zones: list[_Zone] = []
    drawn: list[_Track] = []


class _File(Struct, forbid_unknown_fields=True):
    name: str
    sha256: str
    width: Count
    height: Count
    edits: _Edits
    cuts: list[Count]
    times_ms: list[int]
    tracks: list[Raw]  # Decoded one at a time: as Python numbers, they are ten times the size.


class _Plan(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    cost_ratio: Annotated[float, Meta(ge=1)]
    files: list[_File]


def read(path: Path) -> tuple[float, list[FilePlan]]:
    """The plan's cost ratio and its files."""
    stored = read_document(path, _Plan, FORMAT, 1, InputError)
    try:
        return stored.cost_ratio, [_migrated(file) for file in stored.files]
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: not a valid {FORMAT} file: {error}") from error


def _migrated(file: _File) -> FilePlan:
    recording = record(_regions(file), file.name)
    plan = FilePlan(file.name, file.sha256, ["faces"], recording, by_key(_edits(file.edits)))
    plan.require_valid(plan.edits.values())
    return plan


def _tracks(file: _File) -> Iterator[_Track]:
    yield from (msgspec.json.decode(raw, type=_Track) for raw in file.tracks)
    yield from file.edits.drawn


def _regions(file: _File) -> Iterator[Regions]:
    size, count = (file.width, file.height), len(file.times_ms)
    frame_parts, parts = [np.empty(0, np.int32)], []
    for track in _tracks(file):
        frame_parts.append(np.array(track.frames, np.int32))
        parts.append(track.regions(Moment(size)))
    frames = np.concatenate(frame_parts)
    table = Regions.of(Moment(size)).followed_by(parts)
    if (frames >= count).any():
        raise ValueError(f"a mask lies past the last of its {count} frames")

    order = np.argsort(frames, kind="stable")
    starts = np.searchsorted(frames[order], np.arange(count + 1))
    times_s = np.divide(file.times_ms + file.times_ms[-1:], 1000).tolist()
    shots = np.searchsorted(sorted(file.cuts), np.arange(count), "right").tolist()
    for frame, shot in enumerate(shots):
        moment = Moment(size, frame, times_s[frame], times_s[frame + 1], shot, still=count == 1)
        yield Regions(**table[order[starts[frame] : starts[frame + 1]]].columns, moment=moment)


def _edits(edits: _Edits) -> Iterator[Edit]:
    accepted = edits.accepted | {track.id for track in edits.drawn}
    yield from (Verdict(track, "cover") for track in sorted(accepted - edits.visible))
    yield from (KeepVisible(track) for track in sorted(edits.visible))
    for number, zone in enumerate(edits.zones):
        if zone.last_frame < zone.first_frame:
            raise ValueError("a zone ends before it begins")
        frames = tuple(sorted({zone.first_frame, zone.last_frame}))
        yield Drawing(number, Shape.RECTANGLE, frames, (zone.box,) * len(frames))
