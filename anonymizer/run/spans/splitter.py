"""Hands a long video's spans to a pool's workers, and joins what they make."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from anonymizer.core.atomic import discard
from anonymizer.errors import AnonymizerError, InputError, InterruptedRunError, UnsplittableError
from anonymizer.media.source import MatteSink, Sink, Source
from anonymizer.media.video.index import Index, index_of
from anonymizer.media.video.matte import Matte
from anonymizer.media.video.sink import VideoSink
from anonymizer.plan.decision import Decided, Decision
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.recording import Recorder
from anonymizer.render.renderer import Policy
from anonymizer.run.delivery import Pool
from anonymizer.run.jobs import Job
from anonymizer.run.models import models_in
from anonymizer.run.record import stamp
from anonymizer.run.report import FileReport
from anonymizer.run.resuming import recipe_of
from anonymizer.run.spans.layout import Span, spans_of
from anonymizer.run.spans.part import Order, Part, do_span
from anonymizer.run.spans.shelf import Shelf
from anonymizer.run.spans.stitching import stitch
from anonymizer.run.worker import Outcome, Progress, Worker

POLL_S = 0.25


@dataclass(frozen=True, kw_only=True)
class Splitter(Worker):
    """A worker whose frames are read and covered by those of `pool`. `maker` is the pool's.

    It raises `UnsplittableError` before it tells of any frame, and then leaves nothing behind.
    """

    pool: Pool
    maker: str
    shelf: Shelf

    @classmethod
    def of(cls, worker: Worker, job: Job, pool: Pool, maker: str) -> Self:
        shelf = Shelf(job, worker.outputs(job), on_cluster=bool(worker.settings.cluster))
        return cls(**vars(worker), pool=pool, maker=maker, shelf=shelf)

    def run(
        self,
        job: Job,
        plan: FilePlan | None = None,
        progress: Progress | None = None,
        watch: Callable[[Decided], None] | None = None,
    ) -> Outcome:
        try:
            outcome = super().run(job, plan, progress, watch)
        except UnsplittableError:
            self.shelf.clear()
            raise
        if not self.is_scout:  # What a scout found is needed until the file is done.
            self.shelf.clear()
        return outcome

    def _covered(
        self,
        job: Job,
        opened: tuple[Source, Sink | None, MatteSink | None],
        plan: FilePlan | None,
        report: FileReport,
        progress: Progress | None,
    ) -> Generator[Decided]:
        index = index_of(Path(job.source))
        parts = list[Part | None]()
        _, sink, matte = opened
        with self.shelf:
            if plan:
                report.targets = list(plan.targets)
                report.models = models_in(plan)
            else:
                plan, parts = self._found(job, index, report, progress)
            if len(plan.recording) != len(index.stamps):
                raise UnsplittableError(f"{job.source}: it has other frames than its plan")
            rendered = self._rendered(job, index, plan, parts, progress) if sink or matte else []
            for part in rendered:
                self._require_not_stopped(job)
                for role, output in (("picture", sink), ("matte", matte)):
                    if isinstance(output, VideoSink | Matte):
                        output.append(self.shelf.folder / part.pieces[role].name)
            decision = Policy.of(self.settings, plan.edits).decision
            for regions in plan.recording.regions():
                self._require_not_stopped(job)
                yield decision(regions)

    def _found(
        self, job: Job, index: Index, report: FileReport, progress: Progress | None
    ) -> tuple[FilePlan, list[Part | None]]:
        """The file's regions, and the part of each span whose pieces were rendered with those."""
        spans = spans_of(index, analysed=True)
        parts = self._parts(job, spans, None, progress)
        _require_same_frames(job, parts)
        found = [part.findings for part in parts if part.findings]
        report.targets = self.settings.target_names
        report.device, report.models = found[0].device, found[0].models
        decision = Decision(self.settings.ratio, self.settings.scale)
        recorder = Recorder(self.shelf.spool())
        for number in stitch(found, [span.own for span in spans], decision, recorder):
            self.shelf.remove_pieces(parts[number])
        plan = FilePlan(job.name, "", report.targets, recorder.finish(report.input))
        return plan, [part if self.shelf.is_whole(part) else None for part in parts]

    def _rendered(
        self,
        job: Job,
        index: Index,
        plan: FilePlan,
        parts: Sequence[Part | None],
        progress: Progress | None,
    ) -> list[Part]:
        """`parts`, with those that it lacks rendered from the plan."""
        spans = spans_of(index, analysed=False)
        parts = parts or [None] * len(spans)
        lacking = [span for span, part in zip(spans, parts, strict=True) if not part]
        made = iter(self._parts(job, lacking, plan, progress) if lacking else [])
        whole = [part or next(made) for part in parts]
        _require_same_frames(job, whole)
        return whole

    def _parts(
        self, job: Job, spans: Sequence[Span], plan: FilePlan | None, progress: Progress | None
    ) -> list[Part]:
        """From the shelf, or else from the pool."""
        orders = self._orders(job, spans, plan)
        # A span's findings hold without its pieces, which can be rendered again.
        parts = {
            key: part
            for key in orders
            if (part := self.shelf.get(key)) and (part.findings or self.shelf.is_whole(part))
        }
        running = {self._submit(orders[key]): key for key in orders if key not in parts}
        retried: set[str] = set()
        try:
            while running:
                self._require_not_stopped(job)
                self.pool.require_alive()
                for future in wait(running, POLL_S, FIRST_COMPLETED).done:
                    key = running.pop(future)
                    if future.exception() and key not in retried:  # Its worker died.
                        retried.add(key)
                        running[self._submit(orders[key])] = key
                    else:
                        parts[key] = self.shelf.put(key, _result(job, future))
                if progress:
                    done = sum(len(orders[key].span.own) for key in parts)
                    begun = sum(_size(orders[key].ticks) for key in running.values())
                    progress(done + begun, sum(len(span.own) for span in spans))
        finally:
            for future in running:
                future.cancel()
        return [parts[key] for key in orders]

    def _orders(self, job: Job, spans: Sequence[Span], plan: FilePlan | None) -> dict[str, Order]:
        """By their keys on the shelf. Workers may have other current folders."""
        source = Path(job.source).resolve()
        folder = self.shelf.folder
        picture, matte = (p and Path(p).absolute() for p in (self._target(job), self._matte(job)))
        outputs = [output and output.suffix for output in (picture, matte)]
        recipe = recipe_of(self.settings, f"{self.maker} {stamp(source)} {outputs}", plan)
        orders = {}
        for span in spans:
            key = f"{recipe[:32]}-{span.own.start}-{span.own.stop}"
            own = plan and replace(plan, recording=plan.recording.with_only(span.read))
            ticks = folder / f"{key}.ticks"
            orders[key] = Order(source, span, own, picture or None, matte or None, folder, ticks)
        return orders

    def _submit(self, order: Order) -> Future[Part | AnonymizerError]:
        discard(order.ticks)
        return self.pool.call(do_span, order)

    def _require_not_stopped(self, job: Job) -> None:
        if self.stop.is_set():
            raise InterruptedRunError(f"{job.source}: stopped; run again to carry on")


def _result(job: Job, future: Future[Part | AnonymizerError]) -> Part:
    if error := future.exception():
        raise InputError(f"{job.source}: {error}") from error
    if isinstance(result := future.result(), AnonymizerError):
        raise result
    return result


def _require_same_frames(job: Job, parts: Sequence[Part]) -> None:
    """Not every frame that is marked as a key frame gives whole pictures from there on."""
    if any(one.checksums[1] != following.checksums[0] for one, following in pairwise(parts)):
        raise UnsplittableError(f"{job.source}: its frames depend on where decoding begins")


def _size(path: Path) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
