"""Labelled shots: a video as it is, and a photo as a simulated camera films it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from anonymizer.core.frame import Frame
from anonymizer.media.content import is_photo
from anonymizer.media.frames import open_frames
from calibration.datasets.photo import LabelledPhoto
from calibration.datasets.pictures import loadable
from calibration.video.camera import film
from calibration.video.examples import Shot

FILMED_PHOTOS = 80  # More would add little, since the rule has a dozen terms.
LABELLED_EVERY = 5  # Of filmed frames. Neighbours say much the same.
FRAMES_PAST_LAST_LABEL = 40  # For the look-ahead.


def shots_of(labelled: Sequence[LabelledPhoto]) -> list[Shot]:
    videos: dict[Path, list[LabelledPhoto]] = {}
    photos: list[LabelledPhoto] = []
    for entry in labelled:
        (photos if is_photo(entry.path) else videos.setdefault(entry.path, [])).append(entry)
    chosen = np.unique(np.linspace(0, len(photos), FILMED_PHOTOS, endpoint=False).astype(int))
    filmed = [_filmed(photos[index], seed=index) for index in chosen[: len(photos)].tolist()]
    return [*filmed, *(_played(path, truths) for path, truths in videos.items())]


def _filmed(photo: LabelledPhoto, seed: int) -> Iterator[tuple[Frame, LabelledPhoto | None]]:
    _, rgb = next(loadable([photo])).load()
    for number, (page, truth) in enumerate(film(rgb, photo, np.random.default_rng(seed))):
        yield page, truth if number % LABELLED_EVERY == LABELLED_EVERY // 2 else None


def _played(
    path: Path, labelled: Sequence[LabelledPhoto]
) -> Iterator[tuple[Frame, LabelledPhoto | None]]:
    truths = {truth.frame or 0: truth for truth in labelled}
    frames = islice(open_frames(path, salvage=False), max(truths) + FRAMES_PAST_LAST_LABEL)
    for number, frame in enumerate(frames):
        yield frame, truths.get(number)
