"""Plans: the tracks, masks and evidence of a run, to be corrected and rendered without detecting.

The format is in `docs/review.md`. In memory, a file's tracks are one array of rows sorted by frame.
"""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct

from anonymizer.core.atomic import writing
from anonymizer.core.faces import COLUMNS, Faces, Integers
from anonymizer.core.stored import read_document
from anonymizer.errors import InputError
from anonymizer.plan.decision import Decision

FORMAT, VERSION = "anonymizer-plan", 1
MOST_MASK_SIDES = 6  # A mask may be this many times the picture's longer side.

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Number = Annotated[int, Meta(gt=-(2**24), lt=2**24)]
Box = tuple[Number, Number, Number, Number]


class Zone(Struct, frozen=True, forbid_unknown_fields=True):
    first_frame: Count
    last_frame: Count
    box: Box


class Edits(Struct, frozen=True, forbid_unknown_fields=True):
    visible: frozenset[Count] = frozenset()
    accepted: frozenset[Count] = frozenset()
    zones: tuple[Zone, ...] = ()
    drawn: tuple[Track, ...] = ()


class Track(Struct, frozen=True, forbid_unknown_fields=True):
    """Parallel lists, with four numbers of `masks` for each of `frames`."""

    id: Count
    frames: list[Count]
    masks: list[Number]
    evidence: list[Number]
    conflict: list[Number]
    seen: list[Number]

    def __post_init__(self) -> None:
        if {len(self.masks) / 4, *map(len, (self.evidence, self.conflict, self.seen))} != {
            len(self.frames)
        }:
            raise ValueError(f"track {self.id} needs a mask and one of each value per frame")

    def rows(self) -> Integers:
        """The frame, and then `faces.COLUMNS`."""
        columns = self.frames, [self.id] * len(self.frames), np.reshape(self.masks, (-1, 4))
        return np.column_stack([*columns, self.evidence, self.conflict, self.seen]).astype(np.int32)


class _StoredFile(Struct, forbid_unknown_fields=True):
    name: str
    sha256: str
    width: Count
    height: Count
    edits: Edits
    cuts: list[Count]
    times_ms: list[int]
    tracks: list[Raw]  # Decoded one at a time: as Python numbers, they are ten times the size.


class _StoredPlan(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    cost_ratio: Annotated[float, Meta(ge=1)]
    files: list[_StoredFile]


@dataclass
class FilePlan:
    """`rows` holds the frame and then `faces.COLUMNS`. Only `edits` ever changes."""

    name: str
    sha256: str
    size: tuple[int, int]
    times_ms: list[int]
    cuts: list[int]
    rows: Integers
    edits: Edits = field(default_factory=Edits)

    def faces(self, first: int = 0, end: int | None = None) -> Iterator[Faces]:
        frames = range(len(self.times_ms))[first:end]
        rows = self.rows[slice(*np.searchsorted(self._frames, [frames.start, frames.stop]))]
        if self.edits.drawn:
            rows = _by_frame([rows, *(track.rows() for track in self.edits.drawn)])
        starts = np.searchsorted(rows[:, 0], np.arange(frames.start, frames.stop + 1))
        shots = np.searchsorted(self.cuts, frames, "right").tolist()
        for start, stop, shot in zip(starts, starts[1:], shots, strict=False):
            yield Faces(rows[start:stop, 1:], shot)

    def decision(self, cost_ratio: float) -> Decision:
        edits = self.edits
        zones = [(range(z.first_frame, z.last_frame + 1), list(z.box)) for z in edits.zones]
        accepted = edits.accepted | {track.id for track in edits.drawn}
        return Decision(cost_ratio, accepted, edits.visible, zones)

    def check(self, edits: Edits) -> None:
        """Raise ValueError unless every mask can be painted on a frame that exists."""
        zones = np.array([(z.first_frame, 0, *z.box) for z in edits.zones], int).reshape(-1, 6)
        if any(zone.last_frame < zone.first_frame for zone in edits.zones):
            raise ValueError("a zone ends before it begins")
        for rows in (self.rows, zones, *(track.rows() for track in edits.drawn)):
            extent = rows[:, 4:6] - rows[:, 2:4]
            if (extent <= 0).any() or (extent > MOST_MASK_SIDES * max(*self.size, 256)).any():
                raise ValueError("a mask is empty, or far larger than the picture")
            if (rows[:, 0] >= len(self.times_ms)).any():
                raise ValueError(f"a mask lies past the last of its {len(self.times_ms)} frames")

    def track_rows(self) -> Iterator[Integers]:
        order = np.argsort(self.rows[:, 1], kind="stable")
        starts = np.flatnonzero(np.diff(self.rows[order, 1])) + 1
        return (self.rows[part] for part in np.split(order, starts) if len(part))

    @cached_property
    def _frames(self) -> Integers:
        return np.ascontiguousarray(self.rows[:, 0])

    @cached_property
    def _encoded_tracks(self) -> list[Raw]:
        return [Raw(b"\n" + msgspec.json.encode(_track_of(rows))) for rows in self.track_rows()]

    def stored(self) -> _StoredFile:
        width, height = self.size
        return _StoredFile(
            self.name,
            self.sha256,
            width,
            height,
            self.edits,
            self.cuts,
            self.times_ms,
            self._encoded_tracks,
        )

    @classmethod
    def from_stored(cls, file: _StoredFile) -> Self:
        rows = _by_frame(msgspec.json.decode(raw, type=Track).rows() for raw in file.tracks)
        size, cuts = (file.width, file.height), sorted(file.cuts)
        plan = cls(file.name, file.sha256, size, file.times_ms, cuts, rows, file.edits)
        plan.check(plan.edits)
        return plan


@dataclass
class Plan:
    cost_ratio: float
    files: list[FilePlan]

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_document(path, _StoredPlan, FORMAT, VERSION, InputError)
        try:
            return cls(stored.cost_ratio, [FilePlan.from_stored(file) for file in stored.files])
        except (ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{path}: not a valid {FORMAT} file: {error}") from error

    def save(self, path: Path) -> None:
        stored = _StoredPlan(
            FORMAT, VERSION, self.cost_ratio, [file.stored() for file in self.files]
        )
        with writing(path) as partial:
            partial.write_bytes(msgspec.json.encode(stored, order="deterministic"))

    def add(self, file: FilePlan) -> None:
        self._by_content.setdefault(file.sha256, []).append(file)
        self.files.append(file)

    def find(self, source: Path, name: str) -> FilePlan | None:
        """By content, so that a plan survives renaming. Among equal files, the name decides."""
        same = self._by_content.get(fingerprint(source), [])
        return max(same, key=lambda file: file.name == name, default=None)

    @cached_property
    def _by_content(self) -> dict[str, list[FilePlan]]:
        groups: dict[str, list[FilePlan]] = {}
        for file in self.files:
            groups.setdefault(file.sha256, []).append(file)
        return groups


class Recorder:
    """Collects a run's faces, frame by frame."""

    def __init__(self) -> None:
        self._rows, self._size, self._shot = array("i"), (0, 0), 0
        self._times_ms: list[int] = []
        self._cuts: list[int] = []
        self._start_s = 0.0

    def step(self, faces: Faces, time_s: float, size: tuple[int, int]) -> None:
        frame = len(self._times_ms)
        if not frame:
            self._start_s = time_s
        if faces.shot != self._shot:
            self._cuts.append(frame)
        self._shot, self._size = faces.shot, max(size, self._size)
        self._rows.frombytes(np.insert(faces.rows, 0, frame, axis=1).tobytes())
        self._times_ms.append(round(1000 * (time_s - self._start_s)))

    def finish(self, name: str, source: Path) -> FilePlan:
        rows = np.frombuffer(self._rows, np.int32).reshape(-1, 1 + len(COLUMNS))
        name = name.encode(errors="replace").decode()  # JSON holds only valid Unicode.
        return FilePlan(name, fingerprint(source), self._size, self._times_ms, self._cuts, rows)


def fingerprint(source: Path) -> str:
    try:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error


def _track_of(rows: Integers) -> Track:
    masks = rows[:, 2:6].ravel().tolist()
    return Track(int(rows[0, 1]), rows[:, 0].tolist(), masks, *rows[:, 6:].T.tolist())


def _by_frame(parts: Iterable[Integers]) -> Integers:
    rows = np.concatenate([np.empty((0, 1 + len(COLUMNS)), np.int32), *parts])
    return rows[np.lexsort((rows[:, 1], rows[:, 0]))]
