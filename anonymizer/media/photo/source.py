"""A photo or an animation, as a source of frames."""

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from anonymizer.core.atomic import as_output_error, write_whole
from anonymizer.core.boxes import Pixels
from anonymizer.media.formats import PHOTO_FORMATS, label, suffix_of, wrong_ending
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo.account import take_stock
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.reader import Photo, read_bytes
from anonymizer.media.photo.tags import Tags
from anonymizer.media.photo.writer import can_hold, encode
from anonymizer.settings import Settings


@dataclass
class Matte:
    pages: list[Page] = field(default_factory=list)

    def write(self, frame: Page, coverage: Pixels) -> None:
        """`coverage` is `(height, width)`, from 0 for untouched to 255 for covered."""
        samples = coverage[..., None].copy()
        self.pages.append(Page(samples, "L", frame.time_s, frame.duration_ms, frame.still))


class PhotoSource:
    live, is_in_memory, dropped_frames = False, True, 0

    def __init__(self, data: bytes, name: str, settings: Settings) -> None:
        self.name = name
        self.inventory = Inventory()
        self._settings = settings
        self._photo = Photo.read(data, name, salvage=settings.salvage)
        self.expected_frames = len(self._photo.pages)
        if self._photo.is_salvaged:
            self.inventory.warnings.append("it is cut short; what is missing is filled in")

    @classmethod
    def open(cls, source: Path | str, settings: Settings) -> Self:
        data = read_bytes(source) if isinstance(source, Path) else sys.stdin.buffer.read()
        return cls(data, label(source), settings)

    def frames(self) -> Generator[Page]:
        yield from self._photo.pages

    def write(self, frame: Page) -> None:
        """Pages are covered in place, and saved together."""

    @contextmanager
    def writing(
        self, target: Path | str, threads: int, muted: Sequence[tuple[float, float]] = ()
    ) -> Iterator[Self]:
        kind = self._format_for(target) if isinstance(target, Path) else self._photo.format
        yield self
        if isinstance(target, Path):
            write_whole(target, self.encoded(kind, str(target)), overwrite=self._settings.overwrite)
            return
        data = self.encoded(kind, "standard output")
        # Not through `sys.stdout`, which would fail again at exit on what it still buffers.
        with as_output_error("standard output"), open(1, "wb", closefd=False) as output:
            output.write(data)

    @contextmanager
    def writing_matte(self, target: Path) -> Iterator[Matte]:
        """A white-on-black picture with this one's size, pages and durations."""
        kind, matte = self._format_named_by(target), Matte()
        yield matte
        tags = [Tags(dpi=own.dpi) for own in self._photo.tags]
        options = {"lossless": True} if kind == "WEBP" else {}
        photo = replace(
            self._photo, format=kind, pages=matte.pages, tags=tags, encoder_options=options
        )
        write_whole(target, encode(photo, kind, str(target)), overwrite=self._settings.overwrite)

    def encoded(self, kind: str | None = None, name: str | None = None) -> bytes:
        """The pages as they now are, in a format of Pillow's or else in their own."""
        photo, settings = self._photo, self._settings
        tags = [
            own.allowed(keep_metadata=settings.keep_metadata, keep_gps=settings.keep_gps)
            for own in photo.tags
        ]
        data = encode(replace(photo, tags=tags), kind or photo.format, name or self.name)
        take_stock(photo, data, self.inventory)
        return data

    def close(self) -> None:
        """Nothing is held open."""

    def _format_for(self, target: Path) -> str:
        """An ending that merely repeats a misnamed input's does not ask for anything to be lost."""
        kind = self._format_named_by(target)
        if suffix_of(target) != suffix_of(self.name) or can_hold(kind, self._photo):
            return kind
        self.inventory.warnings.append(
            f"it is {self._photo.format} despite its name, as is its output"
        )
        return self._photo.format

    def _format_named_by(self, target: Path) -> str:
        if suffix_of(target) not in PHOTO_FORMATS:
            raise wrong_ending(self.name, target, "photo", PHOTO_FORMATS)
        return PHOTO_FORMATS[suffix_of(target)]
