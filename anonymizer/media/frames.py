"""The frames of any file, for analysis and display rather than for writing out."""

from collections.abc import Generator
from pathlib import Path

from anonymizer.core.frame import Frame
from anonymizer.media.content import is_photo
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo import reader as photo
from anonymizer.media.video.frame import Layout
from anonymizer.media.video.source import VideoSource


def open_frames(path: Path, *, salvage: bool, from_s: float = 0) -> Generator[Frame, None, None]:
    """A photo's pages or a video's frames. `from_s` seeks to a key frame at or before that time."""
    if is_photo(path):
        yield from photo.Photo.read(photo.read_bytes(path), str(path), salvage=salvage).pages
        return
    with VideoSource(path, Inventory(), salvage=salvage, keep_sound=False) as source:
        if from_s:
            source.seek(from_s)
        yield from Layout(source.traits, "yuv420p").conform(source.frames())
