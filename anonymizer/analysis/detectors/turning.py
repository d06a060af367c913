"""Stands up a scene that lies on its side or its head, with no tag to say so."""

import numpy as np

from anonymizer.core.boxes import Boxes, around, centres, extents
from anonymizer.core.picture import Picture


def stood_up(picture: Picture, turns: int) -> Picture:
    """Undo `turns` quarter turns anticlockwise. Each way up has a memory of its own."""
    return Picture(
        np.ascontiguousarray(np.rot90(picture.rgb, -turns)),
        closely=picture.closely,
        time_s=picture.time_s,
        memory=picture.memory.setdefault(f"turned {turns}", {}),
    )


def laid_back(found: Boxes, upright: Picture, turns: int) -> Boxes:
    """Boxes of `stood_up`'s picture, in pixels of the original."""
    centre, extent = centres(found.xyxy), extents(found.xyxy)
    width, height = upright.width, upright.height
    for _ in range(turns):
        centre, extent = np.column_stack([centre[:, 1], width - centre[:, 0]]), extent[:, ::-1]
        width, height = height, width
    return Boxes.of(around(centre, extent), found.scores)
