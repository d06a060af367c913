"""Runs the scanners over the whole atlas, to find what they take for a target."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymizer.analysis.detectors.coding import CELL_PX
from models import course
from models.atlas import LEVELS, Atlas
from models.geometry import clipped, decode, extents, iou, sizes
from models.places import PICTURES_AT_ONCE

TILE_PX, MARGIN_PX = 192, 16
STRIDE_PX = TILE_PX - 2 * MARGIN_PX
FLOOR, SMALLEST_PX, OVERLAP, MOST_CANDIDATES = -1.7, 11, 0.4, 256


@torch.no_grad()
def candidates(atlas: Atlas, scanners: Iterable[nn.Module], batch: int) -> Tensor:
    """`(pictures, MOST_CANDIDATES, 5)` boxes and scores, best first; -inf pads the scores."""
    scanners = [scanner.eval() for scanner in scanners]
    found = torch.cat(list(_peaks(atlas, scanners, batch)))
    found = found[found[:, 5].argsort(descending=True)]
    found = found[found[:, 0].argsort(stable=True)]
    pictures = found[:, 0].long()
    ranks = torch.arange(len(found)) - torch.searchsorted(pictures, pictures)
    table = torch.zeros(len(atlas), MOST_CANDIDATES, 5)
    table[..., 4] = -torch.inf
    fits = ranks < MOST_CANDIDATES
    table[pictures[fits], ranks[fits]] = found[fits, 1:]
    for part in table.split(PICTURES_AT_ONCE):
        is_outdone = (iou(part[:, :, None], part[:, None]) > OVERLAP).tril(-1).any(-1)
        part[..., 4].masked_fill_(is_outdone, -torch.inf)
    return table


def _peaks(atlas: Atlas, scanners: list[nn.Module], batch: int) -> Iterator[Tensor]:
    """Rows of a picture's number, a box and a score."""
    grids = (-(-atlas.shapes // STRIDE_PX)).flatten(0, 1)
    ends, inner = grids.prod(-1).cumsum(0), slice(MARGIN_PX // CELL_PX, -MARGIN_PX // CELL_PX)
    for start in range(0, int(ends[-1]), batch):
        numbers = torch.arange(start, start + batch).clamp(max=ends[-1] - 1)
        planes = torch.searchsorted(ends, numbers, right=True)
        back, columns = ends[planes] - 1 - numbers, grids[planes, 0]
        pictures, levels = planes // LEVELS, planes % LEVELS
        origins, scales = STRIDE_PX * torch.stack([back % columns, back // columns], 1), 2.0**levels
        corners, steps = (
            (origins - MARGIN_PX) * scales[:, None],
            torch.eye(2) * scales[:, None, None],
        )
        rgb, _ = atlas.render(pictures, levels, corners, steps, TILE_PX)
        for scanner in scanners:
            maps = course.run(scanner, rgb)
            logits = maps[..., 0]
            is_peak = (logits > FLOOR) & (logits >= functional.max_pool2d(logits, 3, 1, 1))
            tile, row, column = is_peak[:, inner, inner].nonzero().T
            answers = maps[:, inner, inner][tile, row, column]
            anchors = origins[tile] + (torch.stack([column, row], 1) + 0.5) * CELL_PX
            frames = functional.pad(atlas.shapes[pictures[tile], 0], (2, 0)).float()
            xyxy = clipped(decode(answers[:, 1:], anchors) * scales[tile, None], frames)
            is_usable = (sizes(xyxy) > SMALLEST_PX * scales[tile]) & (extents(xyxy).amin(1) > 2)
            yield torch.cat([pictures[tile, None], xyxy, answers[:, :1]], 1)[is_usable]
