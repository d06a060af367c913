"""The SQLite file under a plan: its tables, its transactions, and its errors as ours."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Self

from anonymizer.core.atomic import writing
from anonymizer.errors import InputError, OutputError
from anonymizer.plan.recording import DAMAGE
from anonymizer.plan.version1 import FORMAT

APPLICATION_ID, VERSION = int.from_bytes(b"Anon"), 2
SQLITE_SIGNATURE = b"SQLite format 3\0"
PATIENCE_S = 60  # For another process that is writing the same plan.
SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE choices (json TEXT NOT NULL);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB, sha256 TEXT, targets TEXT, moments BLOB,
        found_by TEXT, UNIQUE (sha256, name)
    );
    CREATE TABLE blocks (file INTEGER, number INTEGER, regions BLOB, PRIMARY KEY (file, number));
    CREATE TABLE edits (file INTEGER, key TEXT, json TEXT, PRIMARY KEY (file, key));
    CREATE TABLE revisions (file INTEGER PRIMARY KEY, revision INTEGER);
    CREATE TABLE summaries (file INTEGER PRIMARY KEY, basis TEXT, runs BLOB, doubts BLOB);
    CREATE TABLE notes (file INTEGER, key TEXT, json TEXT, PRIMARY KEY (file, key));
"""
TABLES_BY_FILE = ("blocks", "edits", "revisions", "summaries", "notes")


class Database:
    """`path` is what errors call it. Threads and processes may share one."""

    def __init__(self, path: Path, location: Path | str) -> None:
        self.path, self._lock = path, RLock()
        self._connection = sqlite3.connect(
            location, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False
        )

    @classmethod
    def temporary(cls, path: Path) -> Self:
        database = cls(path, "")
        database._connection.executescript(SCHEMA)
        return database

    @classmethod
    def open(cls, path: Path) -> Self:
        database = cls(path, path.absolute())
        try:
            database._require_known_version()
        except InputError:
            database.close()
            raise
        return database

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def copy(self) -> Self:
        """A temporary one."""
        copy = type(self)(self.path, "")
        with self.reading() as connection:
            connection.backup(copy._connection)
        return copy

    def save_as(self, path: Path, *, overwrite: bool) -> None:
        with (
            writing(path, overwrite=overwrite) as partial,
            self._failing_as_output(),
            closing(sqlite3.connect(partial.absolute())) as copy,
        ):
            copy.execute("PRAGMA journal_mode = OFF")  # It is thrown away unless it is whole.
            self._connection.backup(copy)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._connection
        except (sqlite3.Error, *DAMAGE) as error:
            raise InputError(f"{self.path}: not a valid {FORMAT} file: {error}") from error

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, in which nobody else writes."""
        with self._failing_as_output(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    @contextmanager
    def _failing_as_output(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise OutputError(f"{self.path}: cannot be written: {error}") from error

    def _require_known_version(self) -> None:
        with self.reading() as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise ValueError("it is another program's database")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version != VERSION:
            raise InputError(f"{self.path}: it is version {version}; this release reads {VERSION}")


def is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
