"""Where a video goes, and how it comes to be there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av

from anonymizer.core import atomic
from anonymizer.errors import OutputError
from anonymizer.media import formats

MUXERS = formats.MUXERS | {".mxf": "mxf"}
QUICKTIME_MUXERS = ("mp4", "mov", "3gp")
UNTIMED_MUXERS = ("avi", "mxf")  # They store no timestamps: each track runs on from zero.
LIVE_FRAGMENT_MS = 100


@dataclass(frozen=True)
class Destination:
    """`path` is None for standard output. `name` is what errors call it."""

    path: Path | None
    name: str
    muxer: str
    live: bool = False

    @property
    def address(self) -> str:
        return f"file:{self.path.absolute()}" if self.path else "pipe:1"

    def muxer_options(self, *, any_tags: bool) -> dict[str, str]:
        options = {"strict": "unofficial"}  # For 360-degree MP4, and MXF at any frame rate.
        if self.muxer in QUICKTIME_MUXERS:
            # A file in fragments plays however it ends. A hybrid turns ordinary when it is closed.
            layout = "frag_keyframe+delay_moov+default_base_moof"
            if self.path and self.live:
                layout += "+hybrid_fragmented"
            elif self.path:
                layout = "faststart"
            options["movflags"] = f"{layout}+use_metadata_tags" if any_tags else layout
            if self.live:
                options["frag_duration"] = str(1000 * LIVE_FRAGMENT_MS)
        if self.live:
            options |= {"flush_packets": "1", "max_interleave_delta": "1000000"}
            if self.muxer in ("matroska", "webm"):
                options["cluster_time_limit"] = str(LIVE_FRAGMENT_MS)
        return options

    @contextmanager
    def blamed(self, failure: str = "cannot be written") -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise OutputError(f"{self.name}: {failure}: {cause}") from error


def muxer_for(target: Path | str, source_name: str) -> str:
    if (ending := formats.suffix_of(target)) not in MUXERS:
        raise formats.wrong_ending(source_name, target, "video", MUXERS)
    return MUXERS[ending]


@contextmanager
def reserving(
    target: Path | str, muxer: str, *, live: bool, overwrite: bool
) -> Iterator[Destination]:
    """A file appears whole or not at all, unless it is live: that cannot be recorded again."""
    if not isinstance(target, Path):
        yield Destination(None, "standard output", muxer, live)
    elif not live:
        with atomic.writing(target, overwrite=overwrite) as partial:
            yield Destination(partial, str(target), muxer)
    else:
        with atomic.recording(target, overwrite=overwrite):
            destination = Destination(target, str(target), muxer, live)
            try:
                yield destination
            except BaseException as error:
                if not _holds_a_frame(destination):
                    target.unlink(missing_ok=True)
                elif isinstance(error, OutputError):
                    raise OutputError(f"{error}. What was recorded until then is kept.") from error
                raise


def _holds_a_frame(destination: Destination) -> bool:
    with suppress(av.FFmpegError, ValueError), av.open(destination.address) as recording:
        return any(packet.size for packet in recording.demux())
    return False
