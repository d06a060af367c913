"""The pixels that labels describe: a photo, one of its pages, or a frame of a video."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from anonymizer.core.boxes import Pixels
from anonymizer.core.frame import Frame
from anonymizer.errors import InputError
from anonymizer.media.content import is_photo
from anonymizer.media.frames import open_frames
from anonymizer.media.photo.reader import Photo, read_bytes
from calibration.datasets.photo import LabelledPhoto


class Loadable(NamedTuple):
    """`load` gives bytes that identify the picture, and its upright RGB. Any thread may call it."""

    photo: LabelledPhoto
    load: Callable[[], tuple[bytes, Pixels]]


def loadable(photos: Iterable[LabelledPhoto]) -> Iterator[Loadable]:
    """A video is decoded once for all its frames, which must come together and in order."""
    for path, labelled in groupby(photos, lambda photo: photo.path):
        if is_photo(path):
            yield from (Loadable(photo, partial(_page, photo)) for photo in labelled)
        else:
            yield from _in_video(path, labelled)


def _page(photo: LabelledPhoto) -> tuple[bytes, Pixels]:
    data = read_bytes(photo.path)
    pages = Photo.read(data, str(photo.path)).pages
    # A still cut from a video may be listed with the number that it had there.
    if len(pages) == 1 or not photo.frame:
        return data, pages[0].rgb()
    if photo.frame >= len(pages):
        raise _no_such_frame(photo)
    return _pixels(pages[photo.frame])


def _in_video(path: Path, labelled: Iterable[LabelledPhoto]) -> Iterator[Loadable]:
    for _, rising in groupby(_passes(labelled), lambda pair: pair[0]):
        with closing(open_frames(path, salvage=False)) as frames:
            numbered = enumerate(frames)
            for _, photo in rising:
                frame = next((frame for number, frame in numbered if number == photo.frame), None)
                if frame is None:
                    raise _no_such_frame(photo)
                yield Loadable(photo, partial(_pixels, frame))


def _passes(labelled: Iterable[LabelledPhoto]) -> Iterator[tuple[int, LabelledPhoto]]:
    """Numbers each pass through a video. Two files of labels for it take two."""
    number, last = 0, -1
    for photo in labelled:
        if photo.frame is None:
            raise InputError(f"{photo.path}: is not a photo, so its labels must name a frame")
        number, last = number + (photo.frame <= last), photo.frame
        yield number, photo


def _pixels(frame: Frame) -> tuple[bytes, Pixels]:
    rgb = frame.rgb()
    return rgb.tobytes(), rgb


def _no_such_frame(photo: LabelledPhoto) -> InputError:
    return InputError(f"{photo.path}: frame {photo.frame} is labelled, but it ends before that")
