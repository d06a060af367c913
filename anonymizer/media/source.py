"""Opens any input as frames, and an output of the same kind. A photo is a one-frame stream."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from anonymizer.core.boxes import Pixels
from anonymizer.core.frame import Frame
from anonymizer.media.content import is_photo
from anonymizer.media.formats import PHOTO_FORMATS, STANDARD_STREAM, suffix_of
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo.source import PhotoSource
from anonymizer.settings import Settings


class Sink(Protocol):
    def write(self, frame: Any) -> None:
        """Take the source's next frame, once it is covered."""


class MatteSink(Protocol):
    def write(self, frame: Any, coverage: Pixels) -> None:
        """Take the source's next frame, and `(height, width)` with 255 wherever it is hidden."""


class Source(Protocol):
    """`inventory` says what became of each part of the input, once it has been written."""

    name: str
    inventory: Inventory

    @property
    def live(self) -> bool: ...

    @property
    def is_in_memory(self) -> bool:
        """True of a photo, whose frames cost nothing more to read."""

    @property
    def expected_frames(self) -> int | None: ...

    @property
    def dropped_frames(self) -> int: ...

    def frames(self) -> Generator[Frame]:
        """Every frame as a player would show it, whatever it will be written to."""

    def writing(
        self, target: Path | str, threads: int, muted: Sequence[tuple[float, float]] = ()
    ) -> AbstractContextManager[Sink]:
        """An output that appears, whole, when the block succeeds. A `str` is standard output.

        Any sound is silent over the `muted` spans, in seconds after the first frame.
        """

    def writing_matte(self, target: Path) -> AbstractContextManager[MatteSink]: ...

    def close(self) -> None: ...


def open_source(source: Path | str, settings: Settings, target: Path | str | None = None) -> Source:
    """A `str` is standard input or an address. Without a `target`, sound is not read."""
    is_piped_photo = source == STANDARD_STREAM and suffix_of(target or "") in PHOTO_FORMATS
    if is_piped_photo or (isinstance(source, Path) and is_photo(source)):
        return PhotoSource.open(source, settings)
    # Imported here, to spare a run on one photo the time that FFmpeg takes to load.
    from anonymizer.media.video.clip import Clip

    return Clip(source, settings, keep_sound=settings.audio and target is not None)
