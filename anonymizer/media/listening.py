"""Stretches of a file's sound as plain samples, for the review page to play."""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import NDArray

from anonymizer.media.content import is_photo
from anonymizer.media.frames import open_frames
from anonymizer.media.video.opening import open_input

RATE, CHANNELS = 48_000, 2
RUN_UP_S = 0.5  # A decoder's first samples after a seek are not yet right.


@dataclass(frozen=True)
class Sound:
    """`origin_s` is the time of the first picture on the file's own clock."""

    path: Path
    stream: int
    origin_s: float

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """The first track that can be decoded."""
        if is_photo(path):
            return None
        with open_input(path) as container:
            streams = [stream.index for stream in container.streams.audio if stream.codec_context]
        if not streams:
            return None
        with closing(open_frames(path, salvage=True)) as frames:
            return cls(path, streams[0], next(frames).time_s)

    def samples(
        self, start_s: float, length_s: float, muted: Iterable[tuple[float, float]]
    ) -> NDArray[np.int16]:
        """`(samples, CHANNELS)`. Times count from the first picture. What is damaged is silent."""
        samples = np.zeros((round(length_s * RATE), CHANNELS), np.int16)
        with suppress(av.FFmpegError, ValueError):
            self._read_into(samples, self.origin_s + start_s)
        for times_s in muted:
            first, end = (max(round((time_s - start_s) * RATE), 0) for time_s in times_s)
            samples[first:end] = 0
        return samples

    def _read_into(self, samples: NDArray[np.int16], start_s: float) -> None:
        resampler = av.AudioResampler("s16", "stereo", RATE)
        place = None
        with open_input(self.path) as container:
            if start_s > self.origin_s + RUN_UP_S:
                container.seek(round((start_s - RUN_UP_S) * av.time_base))
            for frame in container.decode(container.streams[self.stream]):
                assert isinstance(frame, av.AudioFrame)
                if place is None:
                    place = round(((frame.time or 0) - start_s) * RATE)
                for part in resampler.resample(frame):
                    heard = part.to_ndarray().reshape(-1, CHANNELS)[max(-place, 0) :]
                    room = samples[max(place, 0) :][: len(heard)]
                    room[:] = heard[: len(room)]
                    place += part.samples
                if place >= len(samples):
                    return
