"""Writes a video from an allow-list: newly encoded pictures, the sound, and how to show them."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from av import Packet

from anonymizer.media.video import pixels
from anonymizer.media.video.backlog import Backlog
from anonymizer.media.video.destination import Destination
from anonymizer.media.video.frame import VideoFrame
from anonymizer.media.video.writer import VideoWriter


class Track(Protocol):
    """A track beside the picture, on its way from an input to an output."""

    def carry(self, packet: Packet[Any]) -> Iterable[Packet[Any]]: ...

    def finish(self, picture_end_s: float) -> Iterable[Packet[Any]]: ...

    @property
    def description(self) -> str | None:
        """What was written of it; None if nothing was."""


class VideoSink:
    """`tracks` are by the index of their stream in the input, whose packets are in `backlog`.

    Either `write` every frame, or `append` every piece. Then `skimmed` is what fills the backlog.
    """

    def __init__(
        self,
        destination: Destination,
        writer: VideoWriter,
        tracks: dict[int, Track],
        backlog: Backlog,
        skimmed: Iterator[float],
    ) -> None:
        self._destination, self._writer = destination, writer
        self._tracks, self._backlog = tracks, backlog
        self._skimmed, self._skimmed_s = skimmed, -math.inf
        self._holds_alpha = pixels.has_alpha(writer.layout.format)

    def write(self, frame: VideoFrame) -> None:
        if frame.form.has_alpha and not self._holds_alpha:
            frame.flatten()
        self._carry_until(frame.time_s)
        self._writer.write(frame.native, frame.form.pixel_aspect)

    def append(self, piece: Path) -> None:
        self._writer.append(piece, before_each=self._skim_until)

    def finish(self) -> None:
        self._writer.flush()
        if self._skimmed_s > -math.inf:
            self._skim_until(math.inf)
        self._carry_until(math.inf)
        with self._destination.blamed():
            for track in self._tracks.values():
                self._writer.container.mux(track.finish(self._writer.end_s))  # type: ignore[arg-type]
        self._writer.close()

    def _skim_until(self, time_s: float) -> None:
        while self._skimmed_s < time_s:
            self._skimmed_s = next(self._skimmed, math.inf)
        self._carry_until(time_s)

    def _carry_until(self, time_s: float) -> None:
        with self._destination.blamed():
            for index, packet in self._backlog.until(time_s):
                if track := self._tracks.get(index):
                    self._writer.container.mux(track.carry(packet))  # type: ignore[arg-type]
