"""Which input and settings made each file of an output folder. See `docs/folders.md`."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from anonymizer.errors import InputError, OutputError
from anonymizer.plan.file_plan import fingerprint
from anonymizer.run.jobs import RECORD_ENDING

APPLICATION_ID, VERSION = int.from_bytes(b"AnoR"), 1
BUSY_TIMEOUT_S = 60
SCHEMA = (
    """CREATE TABLE outputs (
        id INTEGER PRIMARY KEY, path BLOB, sha256 TEXT,
        input BLOB, input_sha256 TEXT, recipe TEXT, report TEXT, plan BLOB
    )""",
    "CREATE INDEX outputs_by_path ON outputs (path, sha256)",
    "CREATE TABLE hashes (path BLOB PRIMARY KEY, stamp TEXT, sha256 TEXT) WITHOUT ROWID",
    f"PRAGMA application_id = {APPLICATION_ID}",
)


class Entry(NamedTuple):
    """How a file was made. `recipe` stands for all but the input that decided its bytes."""

    input: bytes = b""
    input_sha256: str = ""
    recipe: str = ""
    report: str = ""
    plan: bytes | None = None


class Record:
    """Any number of runs may share one. Each holds its lock only for as long as `commit` takes."""

    def __init__(self, folder: Path, path: Path | None) -> None:
        """Without a `path`, it lasts for this run alone."""
        self.path = path
        self._folder = os.path.join(os.path.abspath(folder), "")
        self._hashes: dict[bytes, tuple[str, str]] = {}
        self._changes: list[tuple[str, tuple[object, ...]]] = []
        with self._plain_errors():
            self._database = sqlite3.connect(
                path or "", timeout=BUSY_TIMEOUT_S, isolation_level=None
            )
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise

    @classmethod
    def of(cls, folder: Path, *, beside: bool = True) -> Self:
        """The one that there is, or else a new one in the first place that takes it."""
        for exists in (True, False):
            for path in _places(folder, beside=beside):
                if os.path.lexists(path) == exists and _can_write(path):
                    return cls(folder, path)
        return cls(folder, None)

    @classmethod
    def existing(cls, folder: Path, *, beside: bool = True) -> Self | None:
        is_there = any(map(os.path.lexists, _places(folder, beside=beside)))
        return cls.of(folder, beside=beside) if is_there else None

    def close(self) -> None:
        self._database.close()

    def entry(self, output: Path) -> Entry | None:
        """None unless what lies at `output` is, byte for byte, something that we wrote there."""
        query = f"SELECT sha256, {', '.join(Entry._fields)} FROM outputs WHERE path = ? ORDER BY id"
        with self._plain_errors():
            rows = self._database.execute(query, [self._key(output)]).fetchall()
        entries = {sha256: Entry(*entry) for sha256, *entry in rows}
        return entries.get(self.sha256(output)) if entries else None

    def sha256(self, path: Path) -> str | None:
        """Read only if the file may have changed since it last was. None if it cannot be read."""
        key, now = self._key(path), stamp(path)
        if now is None:
            return None
        with self._plain_errors():
            query = "SELECT stamp, sha256 FROM hashes WHERE path = ?"
            known = self._hashes.get(key) or self._database.execute(query, [key]).fetchone()
        if known and known[0] == now:
            return known[1]
        with suppress(InputError):
            self.remember(path, now, sha256 := fingerprint(path))
            return sha256
        return None

    def remember(self, path: Path, when: str | None, sha256: str) -> None:
        """The file had this hash while it had the stamp `when`."""
        if when:
            self._hashes[self._key(path)] = when, sha256

    def note(self, output: Path, sha256: str, entry: Entry) -> None:
        """Commit this before the file takes its place, so that no kill can leave it unexplained.

        The entry of the file that it will replace stays, as does the latest, which another run
        may be about to publish.
        """
        key = self._key(output)
        present = self.sha256(output) if os.path.lexists(output) else None
        self._changes += [
            (
                "DELETE FROM outputs WHERE path = ? AND sha256 IS NOT ? "
                "AND id < (SELECT max(id) FROM outputs WHERE path = ?)",
                (key, present, key),
            ),
            ("DELETE FROM outputs WHERE path = ? AND sha256 = ?", (key, sha256)),
            ("INSERT INTO outputs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (key, sha256, *entry)),
        ]

    def commit(self) -> None:
        if not (self._changes or self._hashes):
            return
        with self._plain_errors(), self._transaction():
            for statement, values in self._changes:
                self._database.execute(statement, values)
            rows = ((key, *known) for key, known in self._hashes.items())
            self._database.executemany("INSERT OR REPLACE INTO hashes VALUES (?, ?, ?)", rows)
        self._changes, self._hashes = [], {}

    def _key(self, path: Path) -> bytes:
        """Relative inside the folder, so that it can be moved together with its record."""
        return os.fsencode(os.path.abspath(path).removeprefix(self._folder))

    def _prepare(self) -> None:
        def value_of(query: str) -> int:
            return int(self._database.execute(query).fetchone()[0])

        self._database.execute("PRAGMA trusted_schema = OFF")
        if not value_of("SELECT count(*) FROM sqlite_master"):
            with self._transaction():
                if not value_of("SELECT count(*) FROM sqlite_master"):  # Or another run was first.
                    for statement in (*SCHEMA, f"PRAGMA user_version = {VERSION}"):
                        self._database.execute(statement)
        if value_of("PRAGMA application_id") != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        if (version := value_of("PRAGMA user_version")) != VERSION:
            raise OutputError(f"{self.path}: it is version {version}; this release reads {VERSION}")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OutputError(f"{self.path}: the record cannot be kept: {error}") from error
        except sqlite3.DatabaseError as error:
            remedy = "remove it, and run again with --overwrite"
            raise OutputError(f"{self.path}: not a valid record ({error}); {remedy}") from error


def stamp(path: Path) -> str | None:
    """Changes whenever a file does: a copy can be given the old one's mtime, but not its ctime."""
    if not os.path.isfile(path):
        return None
    with suppress(OSError):
        status = os.stat(path)
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    return None


def state_folder() -> Path:
    """The user's own place for what cannot lie beside an output."""
    import platformdirs

    return platformdirs.user_state_path("anonymizer", appauthor=False)


def _places(folder: Path, *, beside: bool) -> Iterator[Path]:
    whole = Path(os.path.realpath(folder))
    if beside and whole.name:
        yield whole.with_name(f".{whole.name}{RECORD_ENDING}")
    tag = hashlib.sha256(os.fsencode(whole)).hexdigest()[:32]
    with suppress(RuntimeError):  # A container's user may have no home.
        yield state_folder() / (tag + RECORD_ENDING)


def _can_write(path: Path) -> bool:
    """Leaves an empty file, which is a new database. Its journal needs the folder too."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(path):
            path.touch()
    except OSError:
        return False
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
