"""The files that a run reads and writes besides its pictures."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from anonymizer.core.atomic import as_output_error, require_absent
from anonymizer.errors import OutputError
from anonymizer.run.exports.detections import require_known_ending
from anonymizer.run.exports.mattes import Mattes
from anonymizer.run.jobs import Worklist
from anonymizer.run.report import is_report
from anonymizer.run.resuming import is_our_side_file
from anonymizer.settings import Settings


@dataclass(frozen=True)
class SideFiles:
    """`config` and `plan` are read, and the rest are written."""

    config: Path | None = None
    plan: Path | None = None
    save_plan: Path | None = None
    report: Path | None = None
    detections: Path | None = None
    matte: Path | None = None

    def mattes(self, work: Worklist) -> Mattes | None:
        return Mattes.of(self.matte, work) if self.matte else None

    def require_usable(self, work: Worklist, settings: Settings) -> None:
        """Refuse now whatever would destroy a file, or fail after all the work."""
        if self.detections:
            require_known_ending(self.detections)
        read = [path for path in (self.config, self.plan, settings.calibration) if path]
        written = [path for path in (self.save_plan, self.report, self.detections) if path]
        mattes = [place.path(job) for job in work.jobs] if (place := self.mattes(work)) else []
        work.require_apart(*read, *written, *mattes)
        _require_room(written + mattes, [job.target for job in work.jobs])
        for path in written + mattes[:1]:
            require_writable(path)
        if not settings.overwrite:
            self._require_nothing_lost(work, settings)

    def _require_nothing_lost(self, work: Worklist, settings: Settings) -> None:
        for path in filter(None, (self.save_plan, self.detections)):
            if not (os.path.lexists(path) and is_our_side_file(work, path)):
                require_absent(path)
        if not (self.report and self.report.exists()):
            return
        if not is_report(self.report):
            require_absent(self.report)
        # A command that is repeated by mistake must not trade its report for that of a refusal.
        target = work.jobs[0].target
        if isinstance(target, Path) and not (work.is_batch or settings.detect_only):
            require_absent(target)


def require_writable(path: Path) -> None:
    with as_output_error(path), suppress(FileNotFoundError, NotADirectoryError):
        os.lstat(path)  # A name may be too long, or lie in a folder that is shut.
    if os.path.exists(path) and not path.is_file():
        raise OutputError(f"{path}: is {'a folder' if path.is_dir() else 'not a plain file'}")
    nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    try:
        # Tried, since permissions say too little of network shares, and of what root may do.
        with TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise OutputError(f"{path}: cannot be written in {nearest}: {error.strerror}") from error


def _require_room(files: list[Path], targets: list[Path | str]) -> None:
    """No file may lie where another needs a folder."""
    if not files:
        return
    named = {Path(os.path.abspath(path)) for path in (*files, *targets) if isinstance(path, Path)}
    if clashes := named & {parent for path in named for parent in path.parents}:
        raise OutputError(f"{min(clashes)}: would be both a file and a folder")
