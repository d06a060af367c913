"""One file's regions, compressed in memory as a plan stores them."""

import math
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from zipfile import BadZipFile

import numpy as np

from anonymizer.core.boxes import Indices
from anonymizer.core.regions import HUNDREDTHS, Kind, Moment, Regions
from anonymizer.errors import InputError
from anonymizer.plan.packing import pack, unpack
from anonymizer.plan.spool import Spool

BLOCK_FRAMES = 256
MOST_BOX_SIDES = 8  # A box may be this many times the picture's longer side.
EDGES = ("x1", "y1", "x2", "y2")
MOMENT_COLUMNS = ("width", "height", "time_ms", "until_ms", "shot", "still")
DAMAGE = (ValueError, LookupError, TypeError, EOFError, BadZipFile, zlib.error)


@dataclass(frozen=True)
class Block:
    """The regions of up to `BLOCK_FRAMES` frames in one table, by track and then by frame."""

    frames: Indices
    regions: Regions


@dataclass(frozen=True)
class Recording:
    """`name` is what errors call it."""

    name: str
    packed_moments: bytes
    packed_blocks: Sequence[bytes]

    def __len__(self) -> int:
        return len(self.times_ms)

    @property
    def times_ms(self) -> Indices:
        return self._moments["time_ms"]

    @property
    def untils_ms(self) -> Indices:
        """When each frame stops showing."""
        return self._moments["until_ms"]

    @property
    def cuts(self) -> list[int]:
        """The frames at which shots begin, after the first."""
        return (1 + np.flatnonzero(np.diff(self._moments["shot"]))).tolist()

    def moment(self, frame: int) -> Moment:
        width, height, time_ms, until_ms, shot, still = (
            int(self._moments[name][frame]) for name in MOMENT_COLUMNS
        )
        return Moment((width, height), frame, time_ms / 1000, until_ms / 1000, shot, bool(still))

    def regions(self, first: int = 0, end: int | None = None) -> Iterator[Regions]:
        """Those of each frame from `first` to before `end`."""
        wanted = range(len(self))[first:end]
        for index in _blocks_holding(wanted):
            block = self.block(index)
            order = np.argsort(block.frames, kind="stable")
            frames, table = block.frames[order], block.regions[order]
            for frame in range(index * BLOCK_FRAMES, (index + 1) * BLOCK_FRAMES):
                if frame in wanted:
                    rows = slice(*np.searchsorted(frames, [frame, frame + 1]))
                    yield Regions(**table[rows].columns, moment=self.moment(frame))

    def regions_on(self, frame: int) -> Regions:
        if not 0 <= frame < len(self):
            raise ValueError(f"there is no frame {frame}")
        return next(self.regions(frame, frame + 1))

    def with_only(self, frames: range) -> Recording:
        """A smaller copy, in which the regions of other frames may be unreadable."""
        needed = _blocks_holding(frames)
        indices = range(len(self.packed_blocks))
        blocks = [self.packed_blocks[index] if index in needed else b"" for index in indices]
        return replace(self, packed_blocks=blocks)

    def blocks(self) -> Iterator[Block]:
        return map(self.block, range(len(self.packed_blocks)))

    def stretches(self) -> Iterator[Block]:
        """The blocks, split so that the shot and size of each one's moment hold for all of it."""
        alike = np.column_stack([self._moments[name] for name in ("shot", "width", "height")])
        changes = 1 + np.flatnonzero(np.diff(alike, axis=0).any(axis=1))
        for index, block in enumerate(self.blocks()):
            first, end = index * BLOCK_FRAMES, (index + 1) * BLOCK_FRAMES
            inner = changes[(first < changes) & (changes < end)].tolist()
            for start, stop in pairwise([first, *inner, end]):
                rows = (start <= block.frames) & (block.frames < stop)
                regions = replace(block.regions[rows], moment=self.moment(start))
                yield Block(block.frames[rows], regions)

    def block(self, index: int) -> Block:
        try:
            columns = unpack(self.packed_blocks[index])
            frames = columns.pop("frame")
            xyxy = np.column_stack([columns.pop(e) for e in EDGES])
            columns |= {name: columns[name] / HUNDREDTHS for name in ("evidence", "conflict")}  # type: ignore[misc]
            regions = Regions.of(self.moment(index * BLOCK_FRAMES), xyxy, **columns)
            if (frames // BLOCK_FRAMES != index).any() or (regions.kind > max(Kind)).any():
                raise ValueError("a region has no frame, or is of no known kind")
            self.require_paintable(xyxy)
        except DAMAGE as error:
            raise self._damaged(error) from error
        return Block(frames, regions)

    def require_paintable(self, xyxy: Indices) -> None:
        extent = xyxy[:, 2:] - xyxy[:, :2]
        if (extent <= 0).any() or (extent > MOST_BOX_SIDES * self._longest_side).any():
            raise ValueError("a mask is empty, or far larger than the picture")

    @cached_property
    def _longest_side(self) -> int:
        return int(max(self._moments[side].max(initial=256) for side in ("width", "height")))

    @cached_property
    def _moments(self) -> dict[str, Indices]:
        try:
            columns = unpack(self.packed_moments)
            (count,) = {len(columns[name]) for name in MOMENT_COLUMNS}
            if len(self.packed_blocks) != len(_blocks_holding(range(count))):
                raise ValueError("the regions of some frames are missing")
        except DAMAGE as error:
            raise self._damaged(error) from error
        return columns

    def _damaged(self, cause: Exception) -> InputError:
        return InputError(f"{self.name}: its plan is damaged: {cause}")


class Recorder:
    """Call `step` for each frame, then `finish`. Blocks go to `spool`, or stay in memory."""

    def __init__(self, spool: Spool | None = None) -> None:
        self._moments = array("q")
        self._waiting: list[Regions] = []
        self._blocks = list[bytes]() if spool is None else spool

    def step(self, regions: Regions) -> None:
        moment = regions.moment
        times_ms = round(1000 * moment.time_s), round(1000 * moment.until_s)
        self._moments.extend([*moment.size, *times_ms, moment.shot, moment.still])
        self._waiting.append(regions)
        if len(self._waiting) == BLOCK_FRAMES:
            self._pack_waiting()

    def finish(self, name: str) -> Recording:
        if self._waiting:
            self._pack_waiting()
        table = np.reshape(self._moments, (-1, len(MOMENT_COLUMNS))).T
        return Recording(name, pack(dict(zip(MOMENT_COLUMNS, table, strict=True))), self._blocks)

    def _pack_waiting(self) -> None:
        numbers = len(self._blocks) * BLOCK_FRAMES + np.arange(len(self._waiting))
        frames = numbers.repeat([len(regions) for regions in self._waiting])
        table = self._waiting[0].followed_by(self._waiting[1:])
        order = np.argsort(table.track, kind="stable")
        columns = table[order].columns | {"frame": frames[order]}
        columns |= dict(zip(EDGES, columns.pop("xyxy").T, strict=True))
        columns |= {name: np.rint(columns[name] * HUNDREDTHS) for name in ("evidence", "conflict")}
        self._blocks.append(pack(columns))
        self._waiting = []


def record(frames: Iterable[Regions], name: str) -> Recording:
    recorder = Recorder()
    for regions in frames:
        recorder.step(regions)
    return recorder.finish(name)


def _blocks_holding(frames: range) -> range:
    return range(frames.start // BLOCK_FRAMES, math.ceil(frames.stop / BLOCK_FRAMES))
