"""Decodes and re-encodes a video with the product's own settings, and no analysis."""

from pathlib import Path

import typer
from anonymizer.run.pipeline import QUEUE_DEPTH

from anonymizer.core.threads import in_background, usable_cores
from anonymizer.media.inventory import Inventory
from anonymizer.media.video.sink import VideoSink
from anonymizer.media.video.source import VideoSource
from anonymizer.settings import Settings


def transcode(source: Path, target: Path) -> None:
    with VideoSource(source, Inventory(), salvage=False, keep_sound=True) as video:
        sink = VideoSink(
            video,
            "mp4",
            Settings(),
            Inventory(),
            path=target,
            name=str(target),
            threads=usable_cores(),
        )
        for frame in in_background(sink.layout.conform(video.frames()), QUEUE_DEPTH):
            sink.write(frame)
        sink.finish()


if __name__ == "__main__":
    typer.run(transcode)
