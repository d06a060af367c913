"""Random views of places in the atlas: turned, squeezed, and cut as a frame's edge would cut."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from models.atlas import Atlas, levels_for
from models.geometry import areas, around, centres, clipped, extents, log_uniform, sizes, uniform
from models.places import Places
from models.recipes import Poses
from models.shards import Mark

CUT_SHARE, FILLED_SHARE, LEAST_FILLING_PX = 0.13, 0.07, 44
LEAST_VISIBLE, LEAST_VISIBLE_IF_FILLING = 0.25, 0.06
FAR = 1e5


@dataclass(frozen=True)
class Views:
    """`subjects` is the part of each place that its `windows` leaves, in pixels of the view.

    `xyxy` and `marks` are all the picture's labels. `inside` is 0 beyond the picture.
    """

    rgb: Tensor
    inside: Tensor
    windows: Tensor
    subjects: Tensor
    xyxy: Tensor
    marks: Tensor
    quarter_turns: Tensor

    def cut(self, rgb: Tensor) -> Tensor:
        """Blacken what lies beyond the windows."""
        along, (low, high) = torch.arange(rgb.shape[1]) + 0.5, self.windows[..., None].split(2, 1)
        across, down = ((low <= along) & (along <= high)).unbind(1)
        return rgb * (across[:, None] & down[:, :, None])[..., None]


def view(
    atlas: Atlas,
    places: Places,
    side: int,
    *,
    subject_px: Tensor,
    shifts_px: Tensor | float = 0,
    looseness: Tensor | float = 0,
    most_zoom: Tensor | float = FAR,
    most_detail_px: Tensor | float = FAR,
) -> Views:
    """Show each place `subject_px` large, off centre by `shifts_px` and `looseness` of itself.

    `most_detail_px` makes it as blurred as it would be if it had been filmed that small.
    """
    poses = atlas.recipe.poses
    linear, quarter_turns = random_poses(len(places), poses)
    extent = _posed_extents(extents(places.xyxy), linear, poses.roundness)
    windows = _windows(extent)
    subjects = clipped(around(0 * extent, extent), windows)
    zooms = (subject_px / sizes(subjects)).clamp(max=most_zoom)[:, None]
    slips = looseness * torch.randn(len(places), 2) * extents(subjects)
    origins = side / 2 + shifts_px + zooms * (slips - centres(subjects))
    windows, subjects = (box * zooms + origins.tile(2) for box in (windows, subjects))
    detail = (most_detail_px / sizes(subjects)).clamp(max=1) * zooms[:, 0]
    levels = levels_for(1 / detail)

    linear = linear * zooms[..., None]
    steps = torch.linalg.inv_ex(linear).inverse
    corners = centres(places.xyxy) - (steps * origins[:, None]).sum(-1)
    rgb, inside = atlas.render(places.pictures, levels, corners, steps, side)

    labels = atlas.labels[places.pictures]
    offsets = centres(labels) - centres(places.xyxy)[:, None]
    whole = around(
        (linear[:, None] * offsets[:, :, None]).sum(-1) + origins[:, None],
        _posed_extents(extents(labels), linear[:, None], poses.roundness),
    )
    xyxy, marks = _visible(whole, labels[..., 4], windows.clamp(0, side)[:, None])
    return Views(rgb, inside, windows, subjects, xyxy, marks, quarter_turns)


def random_poses(count: int, poses: Poses) -> tuple[Tensor, Tensor]:
    """Linear maps, and the nearest number of quarter turns anticlockwise that each makes."""
    quartered, spun, oblique, mirrored = torch.rand(4, count)
    turns = 0.1 * torch.randn(count) + (quartered < poses.quartered) * torch.randint(1, 4, [count])
    turns = torch.where(spun < poses.spun, uniform(0, 4, count), turns)
    is_oblique = oblique < poses.oblique
    squeeze = (0.07 * torch.randn(count) + is_oblique * uniform(-0.7, 0.2, count)).exp()
    squeeze = torch.where(mirrored < 0.5, -squeeze, squeeze)
    shear = is_oblique * 0.13 * torch.randn(count)
    cos, sin = (turns * math.pi / 2).cos(), (turns * math.pi / 2).sin()
    rows = [cos * squeeze + sin * shear, sin, cos * shear - sin * squeeze, cos]
    return torch.stack(rows, -1).view(count, 2, 2), turns.round().long() % 4


def _posed_extents(extent: Tensor, linear: Tensor, roundness: float) -> Tensor:
    return (linear.abs() * extent[..., None, :]).pow(roundness).sum(-1).pow(1 / roundness)


def _windows(extent: Tensor) -> Tensor:
    """The frame's edges about a place at the origin: mostly far off, or one near, or all."""
    count, size = len(extent), extent.amax(-1, keepdim=True)
    kind, outwards = torch.rand(count, 1), (torch.arange(4) // 2 * 2 - 1).float()
    is_near = (kind < CUT_SHARE) & (torch.arange(4) == torch.randint(4, (count, 1)))
    one_near = outwards * torch.where(is_near, uniform(-0.17, 0.7, count, 1) * extent.tile(2), FAR)

    short = size * log_uniform(0.3, 1.2, count, 1)
    shape = torch.cat([short * uniform(1.2, 1.9, count, 1), short], 1)
    shape = torch.where(torch.rand(count, 1) < 0.25, shape.flip(1), shape)
    filled = around(uniform(-0.17, 0.17, count, 2) * extent, shape)
    return torch.where((kind > 1 - FILLED_SHARE) & (size > LEAST_FILLING_PX), filled, one_near)


def _visible(whole: Tensor, marks: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
    """Labels as far as they show. A sliver is ignored, unless it fills the frame."""
    xyxy = clipped(whole, frames)
    shown = areas(xyxy)
    least = torch.where(shown > 0.6 * areas(frames), LEAST_VISIBLE_IF_FILLING, LEAST_VISIBLE)
    marks = torch.where(shown < least * areas(whole), marks.clamp(max=Mark.IGNORED), marks)
    return xyxy, marks * (shown > 0)
