"""Where finished spans wait to be joined, and outlast an interruption."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import msgspec
from msgspec import structs

from anonymizer.core.atomic import as_output_error, discard
from anonymizer.plan.spool import Spool
from anonymizer.run.jobs import SPANS_ENDING, Job
from anonymizer.run.record import state_folder
from anonymizer.run.spans.part import Part


class Shelf:
    """A hidden folder beside the first output, or else out of the folder that may be published.

    The workers of a cluster may reach no other place, so their pieces stay beside the output.
    A part's `key` stands for everything that decides it. Parts can be read while it is entered.
    """

    def __init__(self, job: Job, outputs: Sequence[Path], *, on_cluster: bool) -> None:
        self._outputs = outputs
        if not outputs:
            self.folder = self._notes = _hidden(state_folder(), Path(job.source))
            return
        beside = _hidden(outputs[0].absolute().parent, outputs[0])
        outside = job.folder and _writable_outside(job.folder)
        self._notes = _hidden(outside, outputs[0]) if outside else beside
        self.folder = beside if on_cluster else self._notes

    def __enter__(self) -> None:
        # Without pieces to write, all that a failure costs is resuming.
        with as_output_error(self._outputs[0]) if self._outputs else suppress(OSError):
            for folder in {self.folder, self._notes}:
                folder.mkdir(parents=True, exist_ok=True)
        self._spooled = TemporaryFile()

    def __exit__(self, *_: object) -> None:
        self._spooled.close()
        for folder in {self.folder, self._notes}:
            with suppress(OSError):  # Only if it is empty.
                folder.rmdir()

    def spool(self, blocks: Iterable[bytes] = ()) -> Spool:
        return Spool(self._spooled, blocks)

    def get(self, key: str) -> Part | None:
        with suppress(OSError, msgspec.DecodeError):
            return self._light(msgspec.msgpack.decode((self._notes / key).read_bytes(), type=Part))
        return None

    def put(self, key: str, part: Part) -> Part:
        """A note that is missing or cut short only costs a later run its span."""
        with suppress(OSError):
            (self._notes / key).write_bytes(msgspec.msgpack.encode(part))
        return self._light(part)

    def is_whole(self, part: Part) -> bool:
        with suppress(OSError):
            pieces = part.pieces.values()
            return all((self.folder / piece.name).stat().st_size == piece.size for piece in pieces)
        return False

    def remove_pieces(self, part: Part) -> None:
        for piece in part.pieces.values():
            discard(self.folder / piece.name)

    def clear(self) -> None:
        for folder in {self.folder, self._notes}:
            shutil.rmtree(folder, ignore_errors=True)

    def _light(self, part: Part) -> Part:
        if not part.findings:
            return part
        recording = part.findings.recording
        recording = replace(recording, packed_blocks=self.spool(recording.packed_blocks))
        return structs.replace(part, findings=structs.replace(part.findings, recording=recording))


def _hidden(place: Path, file: Path) -> Path:
    """Named by the way from `place` to the file, so that the two can be moved together."""
    way = os.path.abspath(file).removeprefix(os.path.join(os.path.abspath(place), ""))
    return place / f".{hashlib.sha256(os.fsencode(way)).hexdigest()[:16]}{SPANS_ENDING}"


def _writable_outside(folder: Path) -> Path | None:
    """Where its record is: its parent, or else the state folder."""
    if os.access(parent := Path(os.path.realpath(folder)).parent, os.W_OK):
        return parent
    with suppress(OSError, RuntimeError):  # A container's user may have no home.
        (state := state_folder()).mkdir(parents=True, exist_ok=True)
        return state if os.access(state, os.W_OK) else None
    return None
