"""Which videos are split, and where."""

import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from anonymizer.analysis.persons.person import LONGEST_UNSEEN_S
from anonymizer.analysis.tracking.schedule import AFRESH_S
from anonymizer.errors import UnsplittableError
from anonymizer.media.content import is_photo
from anonymizer.run.jobs import Job

if TYPE_CHECKING:
    from anonymizer.media.video.index import Index, Stretch

# The spans depend on the video alone, so that any number of workers can carry on a run.
SHORTEST_SPAN_S, LONGEST_SPAN_S = 30, 120
LEAST_SPANS, USUAL_SPANS = 4, 16
WARM_UP_S = 1  # Covers are painted from so long before a span, for their colours and fading.
OVERRUN_S = LONGEST_UNSEEN_S + 1  # The most that is analysed after a span.
LOOK_AHEAD_S = 2


@dataclass(frozen=True)
class Span:
    """Frames by their number in the file. Those that are `read` surround its `own`."""

    own: range
    painted: range
    read: range
    stretch: Stretch


def expected_spans(job: Job) -> int:
    """1 for what is not to be split."""
    source = job.source
    is_between_files = isinstance(source, Path) and isinstance(job.target, Path)
    if not (is_between_files and os.path.isfile(source)) or is_photo(Path(source)):
        return 1
    from anonymizer.media.video.index import stated_duration_s  # FFmpeg takes long to load.

    return _count(stated_duration_s(Path(source)))


def spans_of(index: Index, *, analysed: bool) -> list[Span]:
    """Those that are to be `analysed` read further on either side."""
    times_s = index.stamps * index.tick_s

    def frame_at(time_s: float) -> int:
        return int(np.searchsorted(times_s, time_s))

    def span(start: int, stop: int) -> Span:
        start_s = times_s[start]
        end_s = times_s[min(stop, len(times_s) - 1)]
        # One frame early, which shows at that time, however long it is held.
        warm = max(frame_at(start_s - WARM_UP_S) - 1, 0)
        first, end = warm, stop + 1
        if analysed:
            first = min(max(frame_at((start_s // AFRESH_S - 1) * AFRESH_S) - 1, 0), warm)
            end = frame_at(end_s + OVERRUN_S + LOOK_AHEAD_S) + 1
        read = range(first, min(end, len(times_s)))
        return Span(range(start, stop), range(warm, stop), read, index.stretch(read))

    evenly_s = np.linspace(times_s[0], times_s[-1], _count(np.ptp(times_s)) + 1)[1:-1]
    # A little late, so that no rounding puts a join before its fresh start.
    wanted = {frame_at(round(at_s / AFRESH_S) * AFRESH_S + 1e-6) for at_s in evenly_s}
    joins = [n for n in sorted(wanted) if 0 < n < len(times_s) and _is_near_key(index, n)]
    if not joins:
        raise UnsplittableError("it has too few key frames")
    return [span(*ends) for ends in pairwise([0, *joins, len(times_s)])]


def _count(duration_s: float) -> int:
    span_s = min(max(duration_s / USUAL_SPANS, SHORTEST_SPAN_S), LONGEST_SPAN_S)
    return count if (count := round(duration_s / span_s)) >= LEAST_SPANS else 1


def _is_near_key(index: Index, frame: int) -> bool:
    """Or a span would spend more on reaching its first frame than on its own."""
    stamp = index.stamps[frame]
    key = index.keys[index.keys <= stamp].max(initial=index.stamps[0])
    return bool((stamp - key) * index.tick_s < SHORTEST_SPAN_S)
