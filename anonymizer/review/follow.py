"""Follows a face that the operator drew, by its appearance, through the rest of its shot."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels, around, centres, extents, intersection, sizes
from anonymizer.core.faces import HUNDREDTHS, Faces
from anonymizer.plan.storage import FilePlan, Track
from anonymizer.render.shape import mask_around

REACH_S = 20.0  # Each way.
PATIENCE_S = 0.6  # How long the mask stays where the face was last matched.
TEMPLATE_PX, SEARCH_PX = 32, 96
SCALES = (1.0, 0.96, 1.04)
LEAST_LIKENESS, ADAPTATION = 0.5, 0.12
CHUNK_FRAMES = 24  # Video decodes only forwards, so going back takes it in pieces.
CERTAIN_EVIDENCE = 10


def follow(
    rgb_at: Callable[[int], Pixels], plan: FilePlan, frame: int, box: Floats, track: int
) -> Track:
    times_ms = plan.times_ms
    shot = bisect_right(plan.cuts, frame)
    first, end = [0, *plan.cuts, len(times_ms)][shot : shot + 2]
    first = max(first, bisect_left(times_ms, times_ms[frame] - 1000 * REACH_S))
    end = min(end, bisect_right(times_ms, times_ms[frame] + 1000 * REACH_S))

    def greys(frames: range) -> Iterator[tuple[int, Pixels]]:
        for start in range(0, len(frames), CHUNK_FRAMES):
            chunk = frames[start : start + CHUNK_FRAMES]
            read = {
                n: np.asarray(cv2.cvtColor(rgb_at(n), cv2.COLOR_RGB2GRAY), np.uint8)
                for n in sorted(chunk)
            }
            yield from ((n, read[n]) for n in chunk)

    path: dict[int, Floats] = {}
    for frames in (range(frame, end), range(frame, first - 1, -1)):
        path.update(_trace(greys(frames), box, times_ms))
    frames_seen = sorted(path)
    masks = Faces.of(
        range(len(path)), mask_around(np.array([path[n] for n in frames_seen]), 0, plan.size), 0
    ).masks
    count = len(frames_seen)
    evidence = [CERTAIN_EVIDENCE * HUNDREDTHS] * count
    return Track(track, frames_seen, masks.ravel().tolist(), evidence, [0] * count, [1] * count)


def _trace(
    frames: Iterator[tuple[int, Pixels]], box: Floats, times_ms: list[int]
) -> Iterator[tuple[int, Floats]]:
    matched, grey = next(frames)
    template, velocity = _view(grey, box, TEMPLATE_PX), np.zeros(4)
    drawn_px = sizes(box)
    yield matched, box
    for number, grey in frames:
        expected = box + velocity
        likeness, found = max(
            (_match(grey, template, expected, s) for s in SCALES), key=lambda m: m[0]
        )
        if likeness >= LEAST_LIKENESS and 0.5 < sizes(found) / drawn_px < 3:
            velocity = (velocity + np.tile(centres(found) - centres(box), 2)) / 2
            box, matched = found, number
            template += ADAPTATION * (_view(grey, box, TEMPLATE_PX) - template)
        else:
            box = expected
        lost = abs(times_ms[number] - times_ms[matched]) > 1000 * PATIENCE_S
        if lost or not intersection(box, np.array([0, 0, *grey.shape[::-1]])):
            return
        yield number, box


def _match(grey: Pixels, template: Floats, box: Floats, scale: float) -> tuple[float, Floats]:
    box = around(centres(box), extents(box) * scale)
    likeness = cv2.matchTemplate(_view(grey, box, SEARCH_PX), template, cv2.TM_CCOEFF_NORMED)
    offsets = (np.arange(len(likeness)) - len(likeness) // 2) / TEMPLATE_PX
    # Of two like matches, such as two faces in a crowd, prefer the nearer and the unchanged size.
    penalty = 0.15 * (offsets**2 + offsets[:, None] ** 2) + 0.2 * abs(scale - 1)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness - penalty)
    return best, box + np.tile(offsets[[x, y]] * extents(box), 2)


def _view(grey: Pixels, box: Floats, side: int) -> Floats:
    """`side` pixels square around the box, at the scale that makes the box a template."""
    patch_px = np.maximum(extents(box) * side / TEMPLATE_PX, 1).round().astype(int)
    patch = cv2.getRectSubPix(grey, patch_px.tolist(), (centres(box) - 0.5).tolist())
    return cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
