"""What a worker does with one span, wherever it runs."""

import math
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from anonymizer.analysis.persons.holding import HELD_EVIDENCE
from anonymizer.core.frame import Frame
from anonymizer.core.regions import Regions
from anonymizer.errors import AnonymizerError, InterruptedRunError, OutputError, UnsplittableError
from anonymizer.media.source import MatteSink, Sink
from anonymizer.media.video.excerpt import Excerpt
from anonymizer.plan.edits import NO_EDITS
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.recording import Recorder, Recording
from anonymizer.render.renderer import Policy, render
from anonymizer.run.models import Models, models_of
from anonymizer.run.spans.layout import OVERRUN_S, Span
from anonymizer.run.stages import Analysed, analyse, replay, write
from anonymizer.run.worker import Worker

SETTLED_S = 1  # How long analysis goes on after a span, and after the last who is held across it.
TICK_FRAMES = 25


@dataclass(frozen=True)
class Order:
    """Pieces of the outputs `picture` and `matte` go in `folder`. Without a `plan`, it analyses.

    `ticks` is a file that grows by a byte for each frame that is done.
    """

    source: Path
    span: Span
    plan: FilePlan | None
    picture: Path | None
    matte: Path | None
    folder: Path
    ticks: Path


class Findings(Struct, frozen=True):
    """`recording` begins with the file's frame `first`, and numbers tracks and shots afresh."""

    first: int
    recording: Recording
    device: str
    models: list[Models]


class Piece(Struct, frozen=True):
    name: str
    size: int


class Part(Struct, frozen=True):
    """`checksums` are of the span's first frame, and of the one after its last, as decoded."""

    checksums: list[int]
    pieces: dict[str, Piece]
    findings: Findings | None


def do_span(worker: Worker, order: Order) -> Part | AnonymizerError:
    """What may be the input's fault is left for a run in one stream to meet, and to explain."""
    try:
        return _do(worker, order)
    except (OutputError, InterruptedRunError) as error:
        return error
    except Exception as error:
        return UnsplittableError(f"{order.source}: {error!r}")


def _do(worker: Worker, order: Order) -> Part:
    span, settings, plan = order.span, worker.settings, order.plan
    ends = [span.own.start - span.read.start, span.own.stop - span.read.start]
    paths = {role: order.folder / f"{secrets.token_hex(8)}.{role}" for role in ("picture", "matte")}
    recorder = Recorder()
    sink: Sink | None = None
    matte: MatteSink | None = None
    with ExitStack() as stack:
        source = stack.enter_context(closing(Excerpt(order.source, settings, span.stretch, ends)))
        if order.picture:
            writing = source.writing_piece(paths["picture"], order.picture, worker.cores)
            sink = stack.enter_context(writing)
        if order.matte:
            matte = stack.enter_context(source.writing_matte_piece(paths["matte"], order.matte))
        analysed = stack.enter_context(closing(_analysed(worker, source, order)))
        pairs = analysed if plan else _recorded(analysed, span, recorder)
        painted = (pair for n, pair in enumerate(pairs, span.read.start) if n in span.painted)
        rendered = render(painted, Policy.of(settings, plan.edits if plan else NO_EDITS))
        for number, (frame, decided) in enumerate(rendered, span.painted.start):
            if number not in span.own:
                continue
            write(frame, decided, sink, matte)
            if (number + 1 - span.own.start) % TICK_FRAMES == 0:
                _tick(order.ticks)
        if worker.stop.is_set():
            raise InterruptedRunError(f"{order.source}: stopped before the end")
    roles = [role for role, output in (("picture", sink), ("matte", matte)) if output]
    pieces = {role: Piece(paths[role].name, paths[role].stat().st_size) for role in roles}
    return Part(source.checksums, pieces, None if plan else _findings(worker, span, recorder))


def _analysed(worker: Worker, source: Excerpt, order: Order) -> Analysed:
    if order.plan:
        return replay(source, order.plan.recording, worker.stop, order.span.read)
    assert worker.analyser
    return analyse(source, worker.analyser, worker.cores, worker.stop, source.start_s)


def _recorded(
    analysed: Analysed, span: Span, recorder: Recorder
) -> Iterator[tuple[Frame, Regions]]:
    """Goes on past the span while it holds someone whom the next span may never have seen."""
    ended_s = settled_s = math.inf
    carried: set[int] = set()
    for number, (frame, regions) in enumerate(analysed, span.read.start):
        recorder.step(regions)
        yield frame, regions
        if number < span.own.stop:
            continue
        if number == span.own.stop:
            ended_s = settled_s = frame.time_s
        held = regions.person[~regions.seen & (regions.evidence == HELD_EVIDENCE)].tolist()
        if frame.time_s < ended_s + SETTLED_S:
            carried.update(held)
        if carried.intersection(held):
            settled_s = frame.time_s
        if frame.time_s >= min(settled_s + SETTLED_S, ended_s + OVERRUN_S):
            return


def _findings(worker: Worker, span: Span, recorder: Recorder) -> Findings:
    assert worker.analyser
    models = models_of(worker.analyser, worker.settings.calibration)
    return Findings(span.read.start, recorder.finish(""), worker.analyser.device, models)


def _tick(path: Path) -> None:
    with suppress(OSError), path.open("ab") as file:  # It only moves a progress bar.
        file.write(bytes(TICK_FRAMES))
