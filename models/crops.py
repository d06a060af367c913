"""Crops around candidates, as the wide looks and their teacher see them, and what each holds."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from anonymizer.analysis.detectors.coding import CROP_CONTEXT, CROP_PX
from models.atlas import Atlas, levels_for
from models.geometry import around, centres, extents, iou, log_uniform, sizes
from models.places import SAME_IOU, Places
from models.recipes import Ground
from models.shards import Mark
from models.spoil import spoil
from models.views import FAR, view

WIDE_CROP_PX, CANDIDATE_PX = 2 * CROP_PX, CROP_PX / CROP_CONTEXT
GROUND_IOU = 0.14
LOOSE_SHARE, REDUCED_SHARE, REDUCED_PX = 0.15, 0.25, (14, 26)
SUSPECT_CHANCE, SUSPECT_WEIGHT = 0.7, 0.25


@dataclass(frozen=True)
class Crops:
    """`xyxy` is the nearest label, in pixels from the crop's centre, and counts if `is_drawn`."""

    rgb: Tensor
    is_target: Tensor
    ground: Tensor
    xyxy: Tensor
    is_drawn: Tensor
    quarter_turns: Tensor

    def label_losses(self, logits: Tensor, judge: Tensor) -> Tensor:
        """Ground that is only likely counts for little where `judge`'s logit sees a target."""
        doubted = torch.where(judge.detach().sigmoid() > SUSPECT_CHANCE, SUSPECT_WEIGHT, 1)
        weights = torch.where(self.ground == Ground.LIKELY, doubted, self.ground == Ground.SURE)
        losses = functional.binary_cross_entropy_with_logits(
            logits, self.is_target.float(), reduction="none"
        )
        return losses * (weights + self.is_target)


def random_crops(atlas: Atlas, places: Places) -> Crops:
    count = len(places)
    is_loose, is_reduced = torch.rand(count) < LOOSE_SHARE, torch.rand(count) < REDUCED_SHARE
    looseness = torch.where(is_loose, 0.12, 0.05)
    views = view(
        atlas,
        places,
        WIDE_CROP_PX,
        subject_px=CANDIDATE_PX * (2 * looseness * torch.randn(count)).exp(),
        looseness=looseness[:, None],
        most_detail_px=torch.where(is_reduced, log_uniform(*REDUCED_PX, count), FAR),
    )
    extent = extents(views.subjects) * CANDIDATE_PX / sizes(views.subjects)[:, None]
    xyxy = views.xyxy - WIDE_CROP_PX / 2
    overlaps = iou(around(0 * extent, extent)[:, None], xyxy) * (views.marks > Mark.ABSENT)
    overlap, nearest = overlaps.max(1, keepdim=True)
    overlap, marks = overlap[:, 0], views.marks.gather(1, nearest)[:, 0]
    return Crops(
        views.cut(spoil(views.rgb, views.subjects) * views.inside[..., None]),
        is_target=(overlap > SAME_IOU) & (marks >= Mark.LOOSE),
        ground=atlas.ground[places.pictures] * (overlap < GROUND_IOU),
        xyxy=xyxy.take_along_dim(nearest[..., None], 1)[:, 0],
        is_drawn=(overlap > 0.25) & (marks == Mark.DRAWN),
        quarter_turns=views.quarter_turns,
    )


def plain_crops(atlas: Atlas, places: Places) -> Tensor:
    step = sizes(places.xyxy) / CANDIDATE_PX
    levels = levels_for(step)
    corners = centres(places.xyxy) - step[:, None] * WIDE_CROP_PX / 2
    steps = torch.eye(2) * step[:, None, None]
    return atlas.render(places.pictures, levels, corners, steps, WIDE_CROP_PX)[0]


def close_up(rgb: Tensor) -> Tensor:
    """The second look's crop, out of a whole one."""
    middle = slice(CROP_PX // 2, -CROP_PX // 2)
    return rgb[:, middle, middle].contiguous()


def paired(rgb: Tensor) -> Tensor:
    """What a wide look sees: the close-up, above the whole crop halved."""
    halved = functional.avg_pool2d(rgb.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
    return torch.cat([close_up(rgb), halved], 1)
