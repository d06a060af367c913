"""The pictures on cards and doubts, and which cards look alike. All of it stays in memory."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents, holds, sizes
from anonymizer.core.regions import Kind
from anonymizer.plan.edits import Box
from anonymizer.plan.recording import Recording
from anonymizer.review import likeness
from anonymizer.review.footage import Footage
from anonymizer.review.people import Card
from anonymizer.review.pictures import square_around, to_jpeg

PORTRAIT_PX, FACE_REACH, BOX_REACH = 144, 1.9, 1.3
RING, RING_RGB = 1.15, (255, 255, 255)
MOST_KEPT, MOST_COMPARED = 3000, 200


class Portrait(NamedTuple):
    jpeg: bytes
    colours: Floats


class Offer(Struct):
    """A card, by its `persons`. `likeness` is None if it was not compared."""

    persons: list[int]
    likeness: float | None
    likely: bool = False


class Portraits:
    def __init__(self, recording: Recording, footage: Footage) -> None:
        self._recording, self._footage = recording, footage
        self.of = lru_cache(MOST_KEPT)(self._made)

    def offers(self, own: Card, others: list[Card]) -> list[Offer]:
        """The likeliest first. Only the first `MOST_COMPARED` of the others are compared."""
        compared = sorted([own, *others[:MOST_COMPARED]], key=lambda card: card.frame)
        colours = {card.id: self.of(card.frame, card.track).colours for card in compared}
        scores = {card: likeness.likeness(colours[own.id], seen) for card, seen in colours.items()}
        return [
            Offer(card.persons, scores.get(card.id), scores.get(card.id, 0) >= likeness.LIKELY)
            for card in sorted(others, key=lambda card: -scores.get(card.id, -1))
        ]

    def jpeg(self, frame: int, what: int | Box) -> bytes:
        """Of a track, or of what is in a box."""
        if isinstance(what, int):
            return self.of(frame, what).jpeg
        rgb = self._footage.rgb(frame)
        return to_jpeg(square_around(rgb, np.array(what, float), BOX_REACH, PORTRAIT_PX))

    def _made(self, frame: int, track: int) -> Portrait:
        regions = self._recording.regions_on(frame)
        if track not in regions.track:
            raise ValueError(f"track {track} is not on frame {frame}")
        own = regions[regions.track == track]
        rgb = self._footage.rgb(frame)
        box = own.xyxy[0].astype(float)
        reach = FACE_REACH if own.kind[0] == Kind.FACE and own.takes_margin[0] else BOX_REACH
        view = square_around(rgb, box, likeness.REACH, likeness.SIDE_PX)
        picture = square_around(rgb, box, reach, PORTRAIT_PX)
        others = regions[regions.is_likely & (regions.person != own.person[0])]
        square = around(centres(box), np.repeat(reach * sizes(box), 2))
        if holds(square, centres(others.xyxy.astype(float))).any():
            _ring(picture, RING * extents(box) / extents(square))
        return Portrait(to_jpeg(picture), likeness.colours(view))


def _ring(picture: Pixels, shares: Floats) -> None:
    """Marks the middle, or a card might be taken for that of the face beside it."""
    ellipse = (PORTRAIT_PX / 2, PORTRAIT_PX / 2), (PORTRAIT_PX * shares).tolist(), 0
    cv2.ellipse(picture, ellipse, RING_RGB, 1, cv2.LINE_AA)
