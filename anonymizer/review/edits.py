"""The corrections that the page can ask for."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from anonymizer.plan.storage import Box, Count, Edits, Zone


class _Request(Struct, tag_field="action", forbid_unknown_fields=True):
    pass


class SetRatio(_Request, tag="ratio"):
    value: Annotated[float, Meta(ge=1, le=1e9)]


class SetTrack(_Request, tag="track"):
    """Leave a track visible, or cover it whatever its evidence, or neither."""

    track: Count
    visible: bool = False
    accepted: bool = False

    def applied(self, edits: Edits) -> Edits:
        def marked(tracks: frozenset[int], member: bool) -> frozenset[int]:
            return tracks | {self.track} if member else tracks - {self.track}

        return replace(
            edits,
            visible=marked(edits.visible, self.visible and not self.accepted),
            accepted=marked(edits.accepted, self.accepted),
        )


class AddZone(_Request, tag="zone"):
    zone: Zone

    def applied(self, edits: Edits) -> Edits:
        return replace(edits, zones=(*edits.zones, self.zone))


class ChangeZone(_Request, tag="change-zone"):
    """Without a `zone`, removes it."""

    index: Count
    zone: Zone | None = None

    def applied(self, edits: Edits) -> Edits:
        if self.index >= len(edits.zones):
            raise ValueError("there is no such zone")
        zones = (self.zone if n == self.index else zone for n, zone in enumerate(edits.zones))
        return replace(edits, zones=tuple(zone for zone in zones if zone))


class DrawFace(_Request, tag="draw"):
    frame: Count
    box: Box


class RemoveFace(_Request, tag="remove-face"):
    track: Count

    def applied(self, edits: Edits) -> Edits:
        return replace(edits, drawn=tuple(t for t in edits.drawn if t.id != self.track))


Edit = SetRatio | SetTrack | AddZone | ChangeZone | DrawFace | RemoveFace
