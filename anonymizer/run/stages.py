"""How frames meet their regions, by analysis or from a plan, and how they then leave."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import takewhile
from threading import Event

from anonymizer.analysis.analyser import LIVE, RECORDED, Analyser
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Regions
from anonymizer.core.threads import in_background
from anonymizer.errors import InputError
from anonymizer.media.source import MatteSink, Sink, Source
from anonymizer.plan.decision import Decided
from anonymizer.plan.recording import Recording
from anonymizer.render.shapes import coverage

type Analysed = Generator[tuple[Frame, Regions]]

QUEUE_DEPTH = 2


def analyse(
    source: Source, analyser: Analyser, cores: int, stop: Event, start_s: float | None = None
) -> Analysed:
    """Ends early once `stop` is set. `start_s` is the file's, if `source` begins later in it."""
    pace = LIVE if source.live else RECORDED
    return _overlapped(
        source, partial(analyser.analyse, cores=cores, pace=pace, start_s=start_s), stop
    )


def replay(
    source: Source, recording: Recording, stop: Event, part: range | None = None
) -> Analysed:
    """Ends early once `stop` is set. `part` has the numbers of the frames, if they are not all."""

    def paired(frames: Iterable[Frame]) -> Analysed:
        recorded = recording.regions(part.start, part.stop) if part else recording.regions()
        for frame in frames:
            regions = next(recorded, None)
            if regions is None:
                raise InputError(f"{source.name}: it has more frames than its plan")
            yield frame, regions
        if next(recorded, None) is not None and not stop.is_set():
            raise InputError(f"{source.name}: it has fewer frames than its plan")

    return _overlapped(source, paired, stop)


def write(frame: Frame, decided: Decided, sink: Sink | None, matte: MatteSink | None) -> None:
    if matte:
        matte.write(frame, coverage(decided.masks, decided.regions.moment.size))
    if sink:
        sink.write(frame)


def _overlapped(
    source: Source, stage: Callable[[Iterable[Frame]], Analysed], stop: Event
) -> Analysed:
    """Decoding and `stage` each get a thread, and leave the caller's to cover and encode."""
    if source.is_in_memory:
        yield from stage(takewhile(lambda _: not stop.is_set(), source.frames()))
        return
    depth = 1 if source.live else QUEUE_DEPTH
    unwanted = Event()

    def staged() -> Analysed:
        frames = in_background(source.frames(), depth, lambda: unwanted.is_set() or stop.is_set())
        with closing(frames):
            yield from stage(frames)

    with closing(in_background(staged(), depth)) as analysed:
        try:
            for item in analysed:  # noqa: UP028 - `yield from` would close it too soon.
                yield item
        finally:
            unwanted.set()
