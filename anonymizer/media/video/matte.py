"""Writes masks as a white-on-black video, which lines up with its source in an editing program."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av

from anonymizer.core.boxes import Pixels
from anonymizer.media.video.destination import Destination, reserving
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.frame import VideoFrame
from anonymizer.media.video.marks import Marks
from anonymizer.media.video.pixels import BT709_MATRIX, FULL_RANGE, LIMITED_RANGE
from anonymizer.media.video.traits import Traits
from anonymizer.media.video.tuning import Wishes
from anonymizer.media.video.writer import VideoWriter

BT709_LIGHT = 1  # FFmpeg's number for those primaries, and for that transfer.
CRISP_CRF = 4
THREADS = 2  # Flat pictures encode quickly.


class Matte:
    def __init__(self, writer: VideoWriter, time_base: Fraction) -> None:
        self._writer, self._time_base = writer, time_base

    def write(self, frame: VideoFrame, coverage: Pixels) -> None:
        """`coverage` is `(height, width)` in the frame's displayed pixels: 255 under a mask."""
        grey = av.VideoFrame.from_ndarray(coverage, "gray")
        grey.color_range, grey.time_base = FULL_RANGE, self._time_base
        grey.pts, grey.duration = frame.pts, frame.duration
        self._writer.write(grey, Fraction(1))

    def append(self, piece: Path) -> None:
        self._writer.append(piece)


@contextmanager
def writing_matte(
    target: Path, muxer: str, source: Traits, tags: dict[str, str], *, live: bool, overwrite: bool
) -> Iterator[Matte]:
    with (
        reserving(target, muxer, live=live, overwrite=overwrite) as destination,
        encoding_matte(VideoWriter, destination, source, tags) as matte,
    ):
        yield matte


@contextmanager
def encoding_matte(
    kind: type[VideoWriter], destination: Destination, source: Traits, tags: dict[str, str]
) -> Iterator[Matte]:
    muxer, live = destination.muxer, destination.live
    # Limited range, because every editing program expands that to black and white.
    traits = replace(
        source,
        codec="prores" if muxer == "mov" else "",
        profile=None,
        format=av.VideoFormat("yuv420p"),
        interlaced=False,
        color_range=LIMITED_RANGE,
        colorspace=BT709_MATRIX,
        color_primaries=BT709_LIGHT,
        color_trc=BT709_LIGHT,
        marks=Marks(),
    )
    encoding = Encoding.choose(traits, muxer, Wishes(live=live))
    if encoding.family == "prores":
        encoding = Encoding.choose(traits, muxer, Wishes("prores_aw"))  # The quicker of two.
    elif not encoding.is_for_editing:
        encoding = Encoding.choose(traits, muxer, Wishes(crf=CRISP_CRF, live=live))
    with kind(destination, traits, encoding, tags, THREADS) as writer:
        writer.start()
        yield Matte(writer, traits.time_base)
        writer.flush()
        writer.close()
