"""Decodes and re-encodes a video with the product's own settings, and no analysis."""

from contextlib import closing
from pathlib import Path

import typer

from anonymizer.core.threads import in_background, usable_cores
from anonymizer.media.source import open_source
from anonymizer.run.stages import QUEUE_DEPTH
from anonymizer.settings import Settings


def transcode(source: Path, target: Path) -> None:
    with (
        closing(open_source(source, Settings(overwrite=True), target)) as video,
        video.writing(target, usable_cores()) as sink,
    ):
        for frame in in_background(video.frames(), QUEUE_DEPTH):
            sink.write(frame)


if __name__ == "__main__":
    typer.run(transcode)
