"""Lessons for the scanners: tiles, and for each cell what it should have said."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymizer.analysis.detectors.coding import CELL_PX
from models import course
from models.atlas import Atlas
from models.geometry import box_errors, centres, encode, extents, log_uniform, sizes, uniform
from models.places import Mixture, Places
from models.shards import Mark
from models.spoil import spoil
from models.views import Views, view

TILE_PX, MOST_IN_TILE, SMALLEST_PX = 128, 40, 7.5
BACKDROP_SHARE, BOX_WEIGHT = 0.7, 0.8


def tiles(atlas: Atlas, places: Places) -> tuple[Tensor, Views]:
    count = len(places)
    views = view(
        atlas,
        places,
        TILE_PX,
        subject_px=log_uniform(*atlas.recipe.scanned_px, count),
        shifts_px=uniform(-0.33, 0.33, count, 2) * TILE_PX,
        most_zoom=uniform(1.1, 2.2, count),
    )
    # Black around every close-up would give away where the targets are.
    emptiest = views.marks.amax(1).argsort()[: max(count // 8, 1)]
    behind = emptiest[torch.randint(len(emptiest), [count])]
    is_backed = (torch.rand(count) < BACKDROP_SHARE) & (views.marks[behind].amax(1) == Mark.ABSENT)
    gaps = (1 - views.inside) * is_backed[:, None, None]
    rgb = views.rgb.addcmul(gaps[..., None], views.rgb[behind])
    return views.cut(spoil(rgb, views.subjects)), views


def lesson(atlas: Atlas, mixture: Mixture, scanners: Mapping[str, nn.Module]) -> course.Lesson:
    along = (torch.arange(TILE_PX // CELL_PX) + 0.5) * CELL_PX
    cells = torch.cartesian_prod(along, along).flip(1)

    def losses(_progress: float) -> dict[str, Tensor]:
        rgb, views = tiles(atlas, mixture.draw())
        largest = (sizes(views.xyxy) * (views.marks > Mark.ABSENT)).topk(MOST_IN_TILE).indices
        xyxy, marks = (
            views.xyxy.take_along_dim(largest[..., None], 1),
            views.marks.gather(1, largest),
        )
        mosaics, result = _mosaics(rgb), {}
        for name, scanner in scanners.items():
            is_beyond = (sizes(xyxy) < SMALLEST_PX) | (sizes(xyxy) > atlas.recipe.scanners[name])
            wanted = _wanted(cells, xyxy, marks.where(~is_beyond, marks.clamp(max=Mark.IGNORED)))
            wanted = _mosaics(wanted.unflatten(1, (len(along), len(along))))
            result[name], result[f"{name} box"] = _losses(course.run(scanner, mosaics), wanted)
        return result

    return losses


def _mosaics(squares: Tensor) -> Tensor:
    """Four to a mosaic, so that most cells are far from padding, and seams cut targets."""
    _, side, _, channels = squares.shape
    grid = squares.view(-1, 2, 2, side, side, channels).swapaxes(2, 3)
    return grid.reshape(-1, 2 * side, 2 * side, channels)


@torch.compile(dynamic=False)
def _wanted(cells: Tensor, xyxy: Tensor, marks: Tensor) -> Tensor:
    """For each cell: how much of a target is centred there, its weight, the box's, and the box."""
    spread = (0.15 * extents(xyxy)).clamp(min=3.5)[:, None]
    distance = ((cells[:, None] - centres(xyxy)[:, None]) / spread).square().sum(-1)
    heat = ((distance.amin(1, keepdim=True) - distance) / 2).exp()  # 1 in the nearest cell.
    is_ground = (heat * (marks == Mark.IGNORED)[:, None]).amax(-1) < 0.05
    heat = heat * (marks >= Mark.LOOSE)[:, None]
    peak, owner = heat.max(-1)
    is_near = peak > 0.2
    # A target too small to recognise matters less, and a large one no more than its due.
    weights = (sizes(xyxy) / 16).clamp(max=1) ** 2
    box_weights = weights * torch.where(marks == Mark.DRAWN, 1, 0.15) / heat.sum(1).clamp(min=1)
    weight = torch.where(is_near, weights.gather(1, owner), is_ground.float())
    box_weight = is_near * peak * box_weights.gather(1, owner)
    box = encode(xyxy.gather(1, owner[..., None].expand(-1, -1, 4)), cells)
    return torch.cat([torch.stack([peak, weight, box_weight], -1), box], -1)


def _losses(answers: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Quality focal loss, or the easy ground would drown everything else; and the boxes' loss."""
    logit, (heat, weight, box_weight) = answers[..., 0], wanted[..., :3].unbind(-1)
    focal = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    focal = focal * (logit.sigmoid() - heat).square()
    boxes = BOX_WEIGHT * box_errors(answers[..., 1:], wanted[..., 3:])
    count = box_weight.sum().clamp(min=8)
    return (focal * weight).sum() / count, (boxes * box_weight).sum() / count
