"""What a run did: returned by the library, printed by the command, and saved by `--report`."""

import json
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from anonymizer.core.atomic import write_whole
from anonymizer.plan.doubts import Doubt

FORMAT, VERSION = "anonymizer-report", 1


class FileReport(Struct, kw_only=True):
    input: str
    output: str
    status: Literal["done", "skipped", "failed"] = "done"
    error: str | None = None
    frames: int = 0
    dropped_frames: int = 0
    faces: int = 0
    """Covered tracks. One person makes several over cuts, crossings and absences."""
    people: int = 0
    plates: int = 0
    frames_with_faces: int = 0
    device: str | None = None
    seconds: float = 0
    kept: list[str] = []
    removed: list[str] = []
    warnings: list[str] = []
    doubts: list[Doubt] = []


class Report(Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    settings: dict[str, Any]
    seconds: float
    files: list[FileReport]
    not_media: list[str]

    @property
    def failures(self) -> list[FileReport]:
        return [file for file in self.files if file.status == "failed"]

    @property
    def frames(self) -> int:
        return sum(file.frames for file in self.files)

    @property
    def faces(self) -> int:
        return sum(file.faces for file in self.files)

    def save(self, path: Path) -> None:
        # The standard encoder, because it can escape file names that are not UTF-8.
        write_whole(path, json.dumps(msgspec.to_builtins(self), indent=2).encode() + b"\n")
