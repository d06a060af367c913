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
import platformdirs
from msgspec import structs

from anonymizer.core.atomic import as_output_error, discard
from anonymizer.plan.spool import Spool
from anonymizer.run.jobs import SPANS_ENDING
from anonymizer.run.spans.part import Part


class Shelf:
    """A hidden folder beside the first output. Without outputs, it is in the user's state folder.

    A part's `key` stands for everything that decides it. Parts can be read while it is entered.
    """

    def __init__(self, source: Path, outputs: Sequence[Path]) -> None:
        self._outputs = outputs
        if outputs:
            place, name = outputs[0].absolute().parent, outputs[0].name
        else:
            place = platformdirs.user_state_path("anonymizer", appauthor=False)
            name = os.path.abspath(source)
        self.folder = place / f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}{SPANS_ENDING}"

    def __enter__(self) -> None:
        # Without pieces to write, all that a failure costs is resuming.
        with as_output_error(self._outputs[0]) if self._outputs else suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
        self._spooled = TemporaryFile()

    def __exit__(self, *_: object) -> None:
        self._spooled.close()
        with suppress(OSError):  # Only if it is empty.
            self.folder.rmdir()

    def spool(self, blocks: Iterable[bytes] = ()) -> Spool:
        return Spool(self._spooled, blocks)

    def get(self, key: str) -> Part | None:
        with suppress(OSError, msgspec.DecodeError):
            return self._light(msgspec.msgpack.decode((self.folder / key).read_bytes(), type=Part))
        return None

    def put(self, key: str, part: Part) -> Part:
        """A note that is missing or cut short only costs a later run its span."""
        with suppress(OSError):
            (self.folder / key).write_bytes(msgspec.msgpack.encode(part))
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
        shutil.rmtree(self.folder, ignore_errors=True)

    def _light(self, part: Part) -> Part:
        if not part.findings:
            return part
        recording = part.findings.recording
        recording = replace(recording, packed_blocks=self.spool(recording.packed_blocks))
        return structs.replace(part, findings=structs.replace(part.findings, recording=recording))
