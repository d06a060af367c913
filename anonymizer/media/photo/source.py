"""A photo or an animation, as a source of frames."""

import io
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from anonymizer.core.atomic import write_whole
from anonymizer.media.formats import PHOTO_FORMATS, STANDARD_STREAM, label, suffix_of, wrong_ending
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.reader import Photo, read_bytes
from anonymizer.media.photo.writer import save_photo
from anonymizer.settings import Settings


class PhotoSource:
    live, is_in_memory, dropped_frames = False, True, 0

    def __init__(self, data: bytes, name: str, settings: Settings) -> None:
        self.name, self.inventory, self._settings = name, Inventory(), settings
        self._photo = Photo.read(data, name, salvage=settings.salvage)
        self.expected_frames = len(self._photo.pages)

    @classmethod
    def open(cls, source: Path | str, settings: Settings) -> Self:
        data = read_bytes(source) if isinstance(source, Path) else sys.stdin.buffer.read()
        return cls(data, label(source), settings)

    def frames(self) -> Generator[Page, None, None]:
        yield from self._photo.pages

    def write(self, frame: Page) -> None:
        """Pages are covered in place, and saved together."""

    @contextmanager
    def writing(self, target: Path | str, threads: int) -> Iterator[Self]:
        is_piped = target == STANDARD_STREAM
        kind = self._photo.format if is_piped else PHOTO_FORMATS.get(suffix_of(target))
        if kind is None:
            raise wrong_ending(self.name, target, "photo", PHOTO_FORMATS)
        yield self
        data = self.encoded(kind, str(target))
        if isinstance(target, Path):
            write_whole(target, data, overwrite=self._settings.overwrite)
        else:
            sys.stdout.buffer.write(data)

    def encoded(self, kind: str | None = None, name: str | None = None) -> bytes:
        """The pages as they now are, in a format of Pillow's or else in their own."""
        file, kind, name = io.BytesIO(), kind or self._photo.format, name or self.name
        keep_tags = self._settings.keep_metadata
        save_photo(self._photo, file, kind, name, self.inventory, keep_tags=keep_tags)
        return file.getvalue()

    def close(self) -> None:
        """Nothing is held open."""
