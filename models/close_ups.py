"""Lessons for the close-up network: does a face overflow this frame, or this strip of one?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymizer.analysis.detectors.coding import CROP_PX, STRIP_SHAPE
from models import course
from models.atlas import Atlas, levels_for
from models.geometry import areas, around, centres, clipped, extents, log_uniform, sizes, uniform
from models.places import Mixture, Places, Pool
from models.recipes import Ground, Poses
from models.shards import Mark
from models.spoil import spoil
from models.views import random_poses

FRAMES, FRAMES_AT_ONCE = 60_000, 2000  # Of each sort.
LEAST_FACE_PX, LEAST_FRAME_PX = 90, 26
FRAME_HEIGHTS = (1.25, 3.5)  # Of a face, in the frame's shorter sides.
POSES = Poses(quartered=0.05, spun=0, oblique=0, roundness=2)


def mixture(atlas: Atlas, batch: int) -> Mixture:
    """Frames within large faces, of the necks and hands near them, around them, and any others."""
    is_large = (atlas.labels[..., 4] >= Mark.LOOSE) & (sizes(atlas.labels) > LEAST_FACE_PX)
    faces = Places(is_large.nonzero()[:, 0], atlas.labels[is_large][:, :4])
    faces = faces[torch.multinomial(sizes(faces.xyxy), FRAMES, replacement=True)]
    centre, extent = centres(faces.xyxy), extents(faces.xyxy)
    short = (sizes(faces.xyxy) / log_uniform(*FRAME_HEIGHTS, FRAMES)).clamp(min=LEAST_FRAME_PX)
    within = _framed(faces.pictures, centre + 0.11 * torch.randn(FRAMES, 2) * extent, short, 0)
    below = torch.stack([uniform(-1.8, 1.8, FRAMES), uniform(-0.8, 2.5, FRAMES)], 1)
    near = _framed(faces.pictures, centre + below * extent, short)
    wider = sizes(faces.xyxy) * log_uniform(1.4, 3.5, FRAMES)
    portraits = _framed(faces.pictures, centre + 0.3 * torch.randn(FRAMES, 2) * extent, wider)
    cut = _strips(faces)

    pictures = torch.multinomial(atlas.weights * (atlas.ground > Ground.UNKNOWN), FRAMES, True)
    shapes = atlas.shapes[pictures, 0]
    short = (shapes.amin(1) * log_uniform(0.08, 0.8, FRAMES)).clamp(min=LEAST_FRAME_PX)
    others = _framed(pictures, shapes * uniform(0.2, 0.8, FRAMES, 2), short)

    def pool(frames: Places, *, is_face: bool) -> Pool:
        parts = torch.arange(FRAMES).split(FRAMES_AT_ONCE)
        filled = torch.cat([_filled_share(atlas, frames[rows]) for rows in parts])
        whole = functional.pad(atlas.shapes[frames.pictures, 0], (2, 0)).float()
        is_real = areas(clipped(frames.xyxy, whole)) > 0.9 * areas(frames.xyxy)
        return Pool(frames, (is_real & (filled > 0.27 if is_face else filled < 0.2)).float())

    shares = {
        pool(within, is_face=True): 0.16,
        pool(cut, is_face=True): 0.14,
        pool(near, is_face=False): 0.2,
        pool(portraits, is_face=False): 0.1,
        pool(others, is_face=False): 0.4,
    }
    return Mixture(shares, batch)


def _framed(pictures: Tensor, centre: Tensor, short: Tensor, strip_share: float = 0.5) -> Places:
    aspect = torch.tensor([16 / 9, 16 / 9, 3 / 2, 4 / 3, 1])[torch.randint(5, short.shape)]
    extent = torch.stack([short * aspect, short], 1)
    is_portrait = torch.rand(len(short), 1) < 0.2
    extent = torch.where(is_portrait, extent.flip(1), extent)
    strip = short[:, None] * torch.tensor([STRIP_SHAPE, 1]) * 1.8
    is_strip = torch.rand(len(short), 1) < strip_share
    return Places(pictures, around(centre, torch.where(is_strip, strip, extent)))


def _strips(faces: Places) -> Places:
    """The side of a picture whose edge cuts each face."""
    count, extent = len(faces), extents(faces.xyxy)
    height = sizes(faces.xyxy) / uniform(0.45, 1.15, count)
    size, shown = height[:, None] * torch.tensor([STRIP_SHAPE, 1]), uniform(0.15, 0.7, count)
    across = torch.randn(count).sign() * ((0.5 - shown) * extent[:, 0] + size[:, 0] / 2)
    down = uniform(-0.25, 0.25, count) * height
    return Places(
        faces.pictures, around(centres(faces.xyxy) + torch.stack([across, down], 1), size)
    )


def _filled_share(atlas: Atlas, frames: Places) -> Tensor:
    shown = areas(clipped(atlas.labels[frames.pictures], frames.xyxy[:, None]))
    return shown.amax(1) / areas(frames.xyxy)


def letterboxed(atlas: Atlas, frames: Places) -> Tensor:
    step = sizes(frames.xyxy) / CROP_PX
    linear, quarter_turns = random_poses(len(frames), POSES)
    steps = linear * step[:, None, None]
    levels = levels_for(step)
    corners = centres(frames.xyxy) - steps.sum(-1) * CROP_PX / 2
    rgb, _ = atlas.render(frames.pictures, levels, corners, steps, CROP_PX)

    shown = extents(frames.xyxy) / step[:, None]
    shown = torch.where(quarter_turns[:, None] % 2 == 1, shown.flip(1), shown)
    from_middle = (torch.arange(CROP_PX) + 0.5 - CROP_PX / 2).abs()
    across, down = (shown[..., None] / 2 + 0.5 - from_middle).clamp(0, 1).unbind(1)
    rgb = spoil(rgb, around(torch.full_like(shown, CROP_PX / 2), shown))
    return rgb * (across[:, None] * down[:, :, None])[..., None]


def lesson(atlas: Atlas, frames: Mixture, network: nn.Module) -> course.Lesson:
    def losses(_progress: float) -> dict[str, Tensor]:
        drawn = frames.draw()
        logits = course.run(network, letterboxed(atlas, drawn))[:, 0, 0, 0]
        is_face = (_filled_share(atlas, drawn) > 0.25).float()
        frames.revise(0.02 + (logits.detach().sigmoid() - is_face).abs())
        return {"close-up": functional.binary_cross_entropy_with_logits(logits, is_face)}

    return losses
