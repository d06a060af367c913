"""Plans on disk: the regions and edits of any number of files. `docs/plans.md` gives the format."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import msgspec
from msgspec import Meta, Struct

from anonymizer.core.stored import json_text
from anonymizer.errors import InputError
from anonymizer.plan import version1
from anonymizer.plan.database import TABLES_BY_FILE, Database, is_database
from anonymizer.plan.edits import Edit, Edits, by_key
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.plan.recording import Recording
from anonymizer.plan.summary import Summary
from anonymizer.settings import DEFAULT_COST_RATIO, MOST_MASK_SCALE
from anonymizer.targets.catalogue import TARGETS

SUMMARISED_FROM_FRAMES = 1000  # A shorter file's summary is made faster than it is saved.

type Changes = Mapping[str, Edit | None]
"""By key, the edit to store, or None to remove the one that is there."""


class Choices(Struct, frozen=True):
    """What a plan is rendered with, unless the user says otherwise."""

    cost_ratio: Annotated[float, Meta(ge=1)] = DEFAULT_COST_RATIO
    mask_scale: Annotated[float, Meta(ge=1, le=MOST_MASK_SCALE)] = 1.0


class Entry(NamedTuple):
    number: int
    name: str
    sha256: str
    targets: list[str]


class Plan:
    """Every change is saved at once, whole or not at all. Threads and processes may share a plan.

    A new plan, and one of version 1, is held in a temporary file until `save_as`. A file's number
    is never used again, so an edit cannot reach another analysis than the one that it was made on.
    """

    def __init__(self, database: Database) -> None:
        self.path, self._database = database.path, database
        self.replaces_files = True
        """If not, `add` leaves alone a file that is already there, with its edits."""

    @classmethod
    def new(cls, path: Path, choices: Choices) -> Self:
        plan = cls(Database.temporary(path))
        with plan._database.changing() as database:
            database.execute("INSERT INTO choices VALUES (?)", [_json(choices)])
        return plan

    @classmethod
    def open(cls, path: Path) -> Self:
        if is_database(path):
            return cls(Database.open(path))
        cost_ratio, files = version1.read(path)
        plan = cls.new(path, Choices(cost_ratio))
        for file in files:
            plan.add(file)
        return plan

    def close(self) -> None:
        self._database.close()

    def save_as(self, path: Path, *, overwrite: bool = True) -> None:
        self._database.save_as(path, overwrite=overwrite)

    def snapshot(self) -> Self:
        """A temporary copy, which later edits do not reach."""
        return type(self)(self._database.copy())

    @property
    def choices(self) -> Choices:
        with self._database.reading() as database:
            (text,) = database.execute("SELECT json FROM choices").fetchone()
            return msgspec.json.decode(text, type=Choices)

    def choose(self, choices: Choices) -> None:
        with self._database.changing() as database:
            database.execute("UPDATE choices SET json = ?", [_json(choices)])

    def add(self, file: FilePlan) -> int:
        """Store a file, in place of any with the same name and content, and return its number."""
        identity = os.fsencode(file.name), file.sha256
        with self._database.changing() as database:
            query = "SELECT id FROM files WHERE name = ? AND sha256 = ?"
            if earlier := database.execute(query, identity).fetchone():
                if not self.replaces_files:
                    return int(earlier[0])
                database.execute("DELETE FROM files WHERE id = ?", earlier)
                for table in TABLES_BY_FILE:
                    database.execute(f"DELETE FROM {table} WHERE file = ?", earlier)
            row = [*identity, ",".join(file.targets), file.recording.packed_moments, file.found_by]
            query = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)"
            number = database.execute(query, row).lastrowid
            assert number is not None
            blocks = ((number, *block) for block in enumerate(file.recording.packed_blocks))
            database.executemany("INSERT INTO blocks VALUES (?, ?, ?)", blocks)
            database.execute("INSERT INTO revisions VALUES (?, 0)", [number])
            _store(database, number, file.edits)
        if len(file.recording) >= SUMMARISED_FROM_FRAMES:
            self.summary(number, file.recording, self.choices)
        return number

    def entries(self) -> list[Entry]:
        with self._database.reading() as database:
            rows = database.execute("SELECT id, name, sha256, targets FROM files ORDER BY id")
            return [
                Entry(n, os.fsdecode(name), sha, kinds.split(",")) for n, name, sha, kinds in rows
            ]

    def rename(self, number: int, name: str) -> None:
        with self._database.changing() as database:
            database.execute("UPDATE files SET name = ? WHERE id = ?", [os.fsencode(name), number])

    def find(self, source: Path, name: str) -> int | None:
        """By content, so that a plan survives renaming. Among equal files, the name decides."""
        identity = fingerprint(source), os.fsencode(name)
        with self._database.reading() as database:
            query = "SELECT id FROM files WHERE sha256 = ? ORDER BY name = ? DESC, id"
            row = database.execute(query, identity).fetchone()
        return row and int(row[0])

    def file(self, number: int) -> FilePlan:
        with self._database.reading() as database:
            query = "SELECT name, sha256, targets, moments, found_by FROM files WHERE id = ?"
            if not (row := database.execute(query, [number]).fetchone()):
                raise self._replaced()
            stored_name, sha256, targets, moments, found_by = row
            query = "SELECT regions FROM blocks WHERE file = ? ORDER BY number"
            blocks = [block for (block,) in database.execute(query, [number])]
            name = os.fsdecode(stored_name)
            recording = Recording(name, moments, blocks)
            edits = self.edits(number)
            file = FilePlan(name, sha256, targets.split(","), recording, edits, found_by)
            file.require_valid(file.edits.values())
        return file

    def edits(self, number: int) -> Edits:
        with self._database.reading() as database:
            rows = database.execute("SELECT json FROM edits WHERE file = ? ORDER BY key", [number])
            return by_key(_EDIT_DECODER.decode(text) for (text,) in rows)

    def revisions(self) -> dict[int, int]:
        """By file, a count that rises whenever its edits change."""
        with self._database.reading() as database:
            return dict(database.execute("SELECT file, revision FROM revisions"))

    def edit(self, number: int, put: Iterable[Edit] = (), drop: Iterable[str] = ()) -> None:
        """Remove the edits with the keys in `drop`, and store those in `put`."""
        self.change(number, lambda _: {**dict.fromkeys(drop), **by_key(put)})

    def change(self, number: int, changes_to: Callable[[Edits], Changes]) -> None:
        """Store what `changes_to` makes of the present edits. Nobody else edits in between."""
        with self._database.changing() as database:
            query = "UPDATE revisions SET revision = revision + 1 WHERE file = ?"
            if not database.execute(query, [number]).rowcount:
                raise self._replaced()
            _store(database, number, changes_to(self.edits(number)))

    def summary(self, number: int, recording: Recording, choices: Choices) -> Summary:
        basis = repr((choices, [target.stakes for target in TARGETS.values()]))
        with self._database.reading() as database:
            query = "SELECT runs, doubts FROM summaries WHERE file = ? AND basis = ?"
            if stored := database.execute(query, [number, basis]).fetchone():
                return Summary.unpacked(*stored)
        summary = Summary.of(recording, choices.cost_ratio, choices.mask_scale)
        if len(recording) >= SUMMARISED_FROM_FRAMES:
            row = [number, basis, *summary.packed()]
            with self._database.changing() as database:
                database.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?)", row)
        return summary

    def notes[Note: Struct](self, key: str, kind: type[Note]) -> dict[int, Note]:
        """By file, what a review keeps under that key. Number 0 stands for the whole plan."""
        with self._database.reading() as database:
            rows = database.execute("SELECT file, json FROM notes WHERE key = ?", [key])
            return {number: msgspec.convert(json.loads(text), kind) for number, text in rows}

    def keep_notes(self, key: str, notes: Mapping[int, Struct]) -> None:
        rows = [(n, key, json_text(note)) for n, note in notes.items()]
        with self._database.changing() as database:
            database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", rows)

    def _replaced(self) -> InputError:
        return InputError(f"{self.path}: another run has analysed this file again; start anew")


_EDIT_DECODER = msgspec.json.Decoder[Edit](Edit)


def _store(database: sqlite3.Connection, number: int, changes: Changes) -> None:
    keys = [(number, key) for key in changes]
    database.executemany("DELETE FROM edits WHERE file = ? AND key = ?", keys)
    rows = [(number, edit.key, _json(edit)) for edit in changes.values() if edit]
    database.executemany("INSERT INTO edits VALUES (?, ?, ?)", rows)


def _json(value: Struct) -> str:
    return msgspec.json.encode(value).decode()
