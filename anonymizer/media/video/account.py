"""Says what became of a video's picture and tags, going by what the output turns out to hold."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from anonymizer.media.inventory import Inventory
from anonymizer.media.video import pixels
from anonymizer.media.video.demuxer import Demuxer
from anonymizer.media.video.destination import Destination
from anonymizer.media.video.encoding import Encoding
from anonymizer.media.video.layout import Layout
from anonymizer.media.video.reader import VideoReader
from anonymizer.media.video.tags import tags_of
from anonymizer.media.video.traits import Traits

MOST_KEY_LETTERS = 60


@dataclass(frozen=True)
class OptionalParts:
    """The parts of a video that only some codecs and containers hold."""

    features: list[str]
    tags: dict[str, str]

    @classmethod
    def of(cls, traits: Traits, tags: dict[str, str]) -> OptionalParts:
        present = {
            "interlacing": traits.interlaced,
            "transparency": pixels.has_alpha(traits.format),
        }
        features = [name for name, is_present in present.items() if is_present]
        return cls(features + traits.marks.names, tags)


def parts_written(
    destination: Destination, encoding: Encoding, layout: Layout, meant: OptionalParts
) -> OptionalParts:
    """A file is read back. A pipe cannot be, but it has only three formats to know."""
    if not (meant.features or meant.tags):
        return meant
    if destination.path:
        with closing(Demuxer(destination.path, Inventory(), salvage=True)) as output:
            traits = VideoReader(output, Inventory(), ()).traits
            return OptionalParts.of(traits, tags_of(output.container))
    in_container = destination.muxer != "mpegts"
    held = {
        "interlacing": "ildct" in encoding.options["flags"],
        "transparency": pixels.has_alpha(layout.format),
        "HDR10 levels": in_container or encoding.codec.startswith("libx26"),
        "ICC profile": False,
    }
    features = [name for name in meant.features if held.get(name, in_container)]
    return OptionalParts(features, meant.tags if in_container else {})


def note_fates(
    inventory: Inventory, had: OptionalParts, meant: OptionalParts, written: OptionalParts
) -> None:
    for feature in had.features:
        (inventory.kept if feature in written.features else inventory.removed).append(feature)
    # A container may file a tag under a name of its own, or make up one of the same name.
    carried = {key.lower() for key, value in meant.tags.items() if _is_among(key, value, written)}
    kept = [key for key in had.tags if key.lower() in carried]
    inventory.kept += _listed(kept)
    inventory.removed += _listed(had.tags.keys() - kept)


def _is_among(key: str, value: str, written: OptionalParts) -> bool:
    return value in written.tags.values() or key.lower() in map(str.lower, written.tags)


def _listed(keys: Iterable[str]) -> list[str]:
    names = sorted(key[:MOST_KEY_LETTERS] for key in keys)
    others = [name for name in names if name != "timecode"]
    parts = ["timecode"] if "timecode" in names else []
    if others:
        parts.append(f"tags ({', '.join(others)})")
    return parts
