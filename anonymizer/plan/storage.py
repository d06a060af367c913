"""Plans on disk: an SQLite database of regions and edits. `docs/plans.md` gives the format."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from anonymizer.core.atomic import writing
from anonymizer.errors import InputError, OutputError
from anonymizer.plan import version1
from anonymizer.plan.edits import Edit, Edits, by_key
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.plan.recording import Recording
from anonymizer.settings import DEFAULT_COST_RATIO, MOST_MASK_SCALE

APPLICATION_ID, VERSION = int.from_bytes(b"Anon"), 2
SQLITE_SIGNATURE = b"SQLite format 3\0"
SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE choices (json TEXT NOT NULL);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY, name BLOB, sha256 TEXT, targets TEXT, moments BLOB,
        UNIQUE (sha256, name)
    );
    CREATE TABLE blocks (file INTEGER, number INTEGER, regions BLOB, PRIMARY KEY (file, number));
    CREATE TABLE edits (file INTEGER, key TEXT, json TEXT, PRIMARY KEY (file, key));
"""


class Choices(Struct, frozen=True):
    """What a plan is rendered with, unless the user says otherwise."""

    cost_ratio: Annotated[float, Meta(ge=1)] = DEFAULT_COST_RATIO
    mask_scale: Annotated[float, Meta(ge=1, le=MOST_MASK_SCALE)] = 1


class Plan:
    """Every change is saved at once, whole or not at all. Threads and processes may share a plan.

    A new plan, and one of version 1, is held in a temporary file until `save_as`.
    """

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database, self._lock = path, database, RLock()

    @classmethod
    def new(cls, path: Path, choices: Choices) -> Self:
        plan = cls(path, sqlite3.connect("", check_same_thread=False))
        with plan._changing() as database:
            database.executescript(SCHEMA)
            database.execute("INSERT INTO choices VALUES (?)", [_json(choices)])
        return plan

    @classmethod
    def open(cls, path: Path) -> Self:
        if not is_database(path):
            cost_ratio, files = version1.read(path)
            plan = cls.new(path, Choices(cost_ratio))
            for file in files:
                plan.add(file)
            return plan
        plan = cls(path, sqlite3.connect(path.absolute(), check_same_thread=False))
        try:
            plan._require_known_version()
        except InputError:
            plan.close()
            raise
        return plan

    def close(self) -> None:
        self._database.close()

    def save_as(self, path: Path) -> None:
        with (
            writing(path) as partial,
            self._changing() as database,
            closing(sqlite3.connect(partial.absolute())) as copy,
        ):
            copy.execute("PRAGMA journal_mode = OFF")  # It is thrown away unless it is whole.
            database.backup(copy)

    @property
    def choices(self) -> Choices:
        with self._reading() as database:
            (text,) = database.execute("SELECT json FROM choices").fetchone()
            return msgspec.json.decode(text, type=Choices)

    def choose(self, choices: Choices) -> None:
        with self._changing() as database:
            database.execute("UPDATE choices SET json = ?", [_json(choices)])

    def add(self, file: FilePlan) -> int:
        """Store a file, in place of any with the same name and content, and return its number."""
        identity = os.fsencode(file.name), file.sha256
        with self._changing() as database:
            (number,) = database.execute(
                "INSERT INTO files VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (sha256, name) DO UPDATE "
                "SET targets = excluded.targets, moments = excluded.moments RETURNING id",
                [*identity, ",".join(file.targets), file.recording.packed_moments],
            ).fetchone()
            database.execute("DELETE FROM blocks WHERE file = ?", [number])
            database.execute("DELETE FROM edits WHERE file = ?", [number])
            blocks = enumerate(file.recording.packed_blocks)
            database.executemany(
                "INSERT INTO blocks VALUES (?, ?, ?)", ((number, *b) for b in blocks)
            )
            self._put(number, file.edits.values())
        return int(number)

    def numbers(self) -> list[int]:
        with self._reading() as database:
            return [number for (number,) in database.execute("SELECT id FROM files ORDER BY id")]

    def find(self, source: Path, name: str) -> int | None:
        """By content, so that a plan survives renaming. Among equal files, the name decides."""
        identity = fingerprint(source), os.fsencode(name)
        with self._reading() as database:
            query = "SELECT id FROM files WHERE sha256 = ? ORDER BY name = ? DESC, id"
            row = database.execute(query, identity).fetchone()
        return row and int(row[0])

    def file(self, number: int) -> FilePlan:
        with self._reading() as database:
            query = "SELECT name, sha256, targets, moments FROM files WHERE id = ?"
            stored_name, sha256, targets, moments = database.execute(query, [number]).fetchone()
            query = "SELECT regions FROM blocks WHERE file = ? ORDER BY number"
            blocks = [block for (block,) in database.execute(query, [number])]
            name = os.fsdecode(stored_name)
            recording = Recording(name, moments, blocks)
            file = FilePlan(name, sha256, targets.split(","), recording, self.edits(number))
            file.require_valid(file.edits.values())
        return file

    def edits(self, number: int) -> Edits:
        with self._reading() as database:
            rows = database.execute("SELECT json FROM edits WHERE file = ? ORDER BY key", [number])
            return by_key(_EDIT_DECODER.decode(text) for (text,) in rows)

    def edit(self, number: int, put: Iterable[Edit] = (), drop: Iterable[str] = ()) -> None:
        """Remove the edits with the keys in `drop`, and store those in `put`."""
        with self._changing() as database:
            rows = ((number, key) for key in drop)
            database.executemany("DELETE FROM edits WHERE file = ? AND key = ?", rows)
            self._put(number, put)

    def _put(self, number: int, edits: Iterable[Edit]) -> None:
        rows = ((number, edit.key, _json(edit)) for edit in edits)
        self._database.executemany("INSERT OR REPLACE INTO edits VALUES (?, ?, ?)", rows)

    def _require_known_version(self) -> None:
        with self._reading() as database:
            database.execute("PRAGMA trusted_schema = OFF")
            if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise ValueError("it is another program's database")
            (version,) = database.execute("PRAGMA user_version").fetchone()
        if version != VERSION:
            raise InputError(f"{self.path}: it is version {version}; this release reads {VERSION}")

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._database
        except (sqlite3.Error, ValueError, TypeError, msgspec.DecodeError) as error:
            raise InputError(f"{self.path}: not a valid {version1.FORMAT} file: {error}") from error

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise OutputError(f"{self.path}: cannot be written: {error}") from error


_EDIT_DECODER = msgspec.json.Decoder[Edit](Edit)


def is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _json(value: Struct) -> str:
    return msgspec.json.encode(value).decode()
