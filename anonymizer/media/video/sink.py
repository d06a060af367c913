"""Writes a video from an allow-list: newly encoded pictures, the sound, and how to show them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from anonymizer.errors import OutputError
from anonymizer.media.inventory import Inventory
from anonymizer.media.sound.tracks import SoundTrack
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.frame import Layout, VideoFrame
from anonymizer.media.video.source import VideoSource
from anonymizer.settings import Settings

FINEST_MPEG4_TICK = Fraction(1, 60000)
LIVE_FRAGMENT_MS = 100
STRUCTURAL_TAGS = {"major_brand", "minor_version", "compatible_brands", "encoder", "duration"}


class VideoSink:
    """`path` is None for standard output. `name` is what errors call it."""

    def __init__(
        self,
        source: VideoSource,
        muxer: str,
        settings: Settings,
        inventory: Inventory,
        *,
        path: Path | None,
        name: str,
        threads: int,
    ) -> None:
        self._source, self._name, self._inventory = source, name, inventory
        encoding = Encoding.choose(source.traits, muxer, settings, live=source.live)
        self.layout = Layout(
            source.traits, encoding.pixel_format, square_pixels=encoding.square_pixels
        )
        options = _muxer_options(muxer, settings, piped=path is None, live=source.live)
        with self._as_output_error():
            address = f"file:{path.absolute()}" if path else "pipe:1"
            self._output: OutputContainer = av.open(address, "w", muxer, container_options=options)
        try:
            with self._as_output_error(f"cannot be set up as {encoding.codec} in {muxer}"):
                self._picture = self._add_picture(encoding, threads)
                self._sounds = {
                    stream.index: SoundTrack(stream, self._output, source.name)
                    for stream in source.audio_streams
                }
                self._carry_tags(keep=settings.keep_metadata)
                self._output.start_encoding()
        except BaseException:
            self.abandon()
            raise
        inventory.kept += [
            self._describe(encoding),
            *(s.description for s in self._sounds.values()),
        ]
        source.list_what_is_left_behind()

    def write(self, frame: VideoFrame) -> None:
        with self._as_output_error():
            self._output.mux(self._picture.encode(frame.native))
            self._drain_sound()

    def finish(self) -> None:
        with self._as_output_error():
            self._output.mux(self._picture.encode())
            self._drain_sound()
            for track in self._sounds.values():
                self._output.mux(track.carry(None))
            self._output.close()

    def abandon(self) -> None:
        with suppress(av.FFmpegError):
            self._output.close()

    def _drain_sound(self) -> None:
        while self._source.sound:
            packet = self._source.sound.popleft()
            self._output.mux(self._sounds[packet.stream.index].carry(packet))

    def _add_picture(self, encoding: Encoding, threads: int) -> VideoStream:
        layout, traits = self.layout, self.layout.traits
        rate = traits.rate.limit_denominator(65535)
        stream = self._output.add_stream(encoding.codec, rate, options=encoding.options)
        assert isinstance(stream, VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height = layout.width, layout.height
        offers = [offer.name for offer in encoder.codec.video_formats or [layout.format]]
        encoder.pix_fmt = layout.format.name if layout.format.name in offers else offers[0]
        tick = traits.time_base
        if encoding.codec == "mpeg4":
            tick = max(tick, FINEST_MPEG4_TICK)
        encoder.time_base = stream.time_base = tick
        encoder.sample_aspect_ratio = layout.pixel_aspect
        encoder.color_range, encoder.colorspace = layout.color_range, layout.colorspace
        encoder.color_primaries, encoder.color_trc = traits.color_primaries, traits.color_trc
        encoder.thread_type = "SLICE" if self._source.live else "AUTO"
        encoder.thread_count = threads
        if encoder.codec.canonical_name == "hevc" and self._output.format.name in ("mp4", "mov"):
            encoder.codec_tag = "hvc1"  # QuickTime refuses the default tag.
        return stream

    def _carry_tags(self, *, keep: bool) -> None:
        tags = self._source.container.metadata
        tags = {key: value for key, value in tags.items() if key.lower() not in STRUCTURAL_TAGS}
        if keep:
            self._output.metadata.update(tags)
        if tags:
            fate = self._inventory.kept if keep else self._inventory.removed
            fate.append(f"tags ({', '.join(sorted(tags))})")

    def _describe(self, encoding: Encoding) -> str:
        layout, traits = self.layout, self.layout.traits
        if (bits := layout.format.components[0].bits) < traits.bits:
            self._inventory.warnings.append(
                f"{encoding.codec} holds {bits} bits, not {traits.bits}"
            )
        if traits.has_alpha and len(layout.format.components) < 4:
            self._inventory.remove("transparency, which only .mov, .mkv and .webm hold")
        details = [f"{layout.width}x{layout.height}", encoding.codec, encoding.pixel_format]
        details += ["interlaced"] * traits.interlaced + ["HDR10"] * bool(traits.mastering_display)
        return f"video ({', '.join(details)})"

    @contextmanager
    def _as_output_error(self, failure: str = "cannot be written") -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise OutputError(f"{self._name}: {failure}: {cause}") from error


def _muxer_options(muxer: str, settings: Settings, *, piped: bool, live: bool) -> dict[str, str]:
    options = {}
    if muxer in ("mp4", "mov", "3gp"):
        layout = "frag_keyframe+delay_moov+default_base_moof" if piped else "faststart"
        options["movflags"] = layout + "+use_metadata_tags" * settings.keep_metadata
        if live and piped:
            options["frag_duration"] = str(1000 * LIVE_FRAGMENT_MS)
    if live:
        options |= {"flush_packets": "1", "max_interleave_delta": "1000000"}
        if muxer in ("matroska", "webm"):
            options["cluster_time_limit"] = str(LIVE_FRAGMENT_MS)
    return options
