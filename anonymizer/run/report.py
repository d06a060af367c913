"""What a run did: returned by the library, printed by the command, and saved by `--report`."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from anonymizer.core.atomic import write_whole
from anonymizer.core.stored import json_text
from anonymizer.media.formats import suffix_of
from anonymizer.plan.doubts import Doubt
from anonymizer.run.models import MissRate, Models

FORMAT, VERSION = "anonymizer-report", 1
PAGE_ENDINGS = (".html", ".htm")
MARKED_WITHIN_BYTES = 400


class LeftVisible(Struct):
    """A person whom the operator chose to show. `box` is their face on `frame`, their first."""

    person: int
    frames: int
    start_s: float
    end_s: float
    frame: int
    box: tuple[int, int, int, int]


class FileReport(Struct, kw_only=True):
    """`docs/reports.md` describes each field. `output` is None if no picture was asked for."""

    input: str
    output: str | None
    status: Literal["done", "skipped", "failed"] = "done"
    error: str | None = None
    input_sha256: str | None = None
    output_sha256: str | None = None
    matte: str | None = None
    matte_sha256: str | None = None
    frames: int = 0
    dropped_frames: int = 0
    faces: int = 0
    """Covered tracks. One person makes several over cuts, crossings and absences."""
    people: int = 0
    plates: int = 0
    unsure: int = 0
    """Covered to be safe, though never more likely than not a face or a plate."""
    frames_with_faces: int = 0
    device: str | None = None
    seconds: float = 0
    targets: list[str] = []
    models: list[Models] = []
    left_visible: list[LeftVisible] = []
    edits: list[str] = []
    kept: list[str] = []
    removed: list[str] = []
    warnings: list[str] = []
    doubts: list[Doubt] = []
    """Those that no operator has dismissed."""
    dismissed_doubts: int = 0


class Program(Struct):
    name: str
    version: str


class Report(Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    date: str
    program: Program
    settings: dict[str, Any]
    side_files: dict[str, str]
    models: list[Models]
    miss_rates: list[MissRate]
    still_identifying: list[str]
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

    @property
    def people(self) -> int:
        return sum(file.people for file in self.files)

    @property
    def plates(self) -> int:
        return sum(file.plates for file in self.files)

    def save(self, path: Path) -> None:
        """As a page if the name ends in `.html`, and otherwise as JSON."""
        if suffix_of(path) in PAGE_ENDINGS:
            from anonymizer.run.exports.page import as_page  # Jinja takes long to import.

            text = as_page(self)
        else:
            text = json_text(self, indent=2) + "\n"
        write_whole(Path(path), text.encode())


def is_report(path: Path) -> bool:
    """Whether a new report may take its place. An empty file holds nothing to lose."""
    try:
        with path.open("rb") as file:
            start = file.read(MARKED_WITHIN_BYTES)
    except OSError:
        return False
    return not start or f'"{FORMAT}"'.encode() in start
