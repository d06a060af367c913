"""The second of the two steps: decide each frame's masks, and paint them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from anonymizer.core.frame import Frame
from anonymizer.core.regions import Regions
from anonymizer.plan.decision import Decided, Decision
from anonymizer.plan.edits import NO_EDITS, Edits
from anonymizer.render.painter import Painter
from anonymizer.settings import Settings, Style


@dataclass(frozen=True)
class Policy:
    """What to cover, and with what. Without a `style`, frames are decided but left as they are."""

    decision: Decision
    style: Style | None
    rgb: tuple[int, int, int]

    @classmethod
    def of(cls, settings: Settings, edits: Edits = NO_EDITS) -> Self:
        decision = Decision(settings.ratio, settings.scale, edits, settings.zones)
        return cls(decision, None if settings.detect_only else settings.style, settings.rgb)


def render[F: Frame](
    analysed: Iterable[tuple[F, Regions]], policy: Policy
) -> Iterator[tuple[F, Decided]]:
    """Every frame in order, covered in place."""
    painter = shot = None
    for frame, regions in analysed:
        decided = policy.decision(regions)
        if policy.style and regions.moment.shot != shot:
            # No colour, and no fading mask, is carried over a cut.
            painter = Painter(policy.style, policy.rgb)
            shot = regions.moment.shot
        if painter and (len(decided.masks) or painter.is_fading):
            painter.cover(frame.canvas(), decided.masks, regions.moment.time_s)
        yield frame, decided
