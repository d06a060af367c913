"""Where mattes go: to the one file named, or into a folder that mirrors the inputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from anonymizer.errors import OutputError
from anonymizer.media.formats import PHOTO_FORMATS, is_media, suffix_of
from anonymizer.run.jobs import Job, Worklist

PAGED_FORMATS = ("TIFF", "HEIF")  # Their pictures may differ in size, which PNG cannot hold.


@dataclass(frozen=True)
class Mattes:
    place: Path
    is_folder: bool

    @classmethod
    def of(cls, place: Path, work: Worklist) -> Self:
        if work.is_batch and (place.is_file() or (is_media(place) and not place.is_dir())):
            raise OutputError(f"{place}: the mattes of several files need a folder")
        is_named_file = isinstance(work.jobs[0].source, Path)
        is_folder = work.is_batch or (is_named_file and (place.is_dir() or not place.suffix))
        return cls(place, is_folder)

    def path(self, job: Job) -> Path:
        """An ending is added to a name, not swapped, so that `a.jpg` cannot clash with `a.gif`."""
        if not self.is_folder:
            return self.place
        kind = PHOTO_FORMATS.get(
            suffix_of(job.target if isinstance(job.target, Path) else job.name)
        )
        ending = ".mov" if kind is None else ".tif" if kind in PAGED_FORMATS else ".png"
        return self.place / (job.name + ending)
