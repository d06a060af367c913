"""DINOv2-small (Apache-2.0), tuned on the labels to teach the looks. Its weights never ship."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer
from transformers import Dinov2Model
from transformers.models.dinov2.modeling_dinov2 import Dinov2Layer

from models import course
from models.atlas import Atlas
from models.crops import plain_crops, random_crops
from models.places import Mixture, Places, unmatched
from models.recipes import Ground
from models.shards import Mark

PATCH_PX, PATCHES, WIDTH = 14, 8, 384
UNSEEN_PX = 10  # On each side of a crop, which leaves three times the candidate's size.
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEAST_JUDGED_SCORE, SURE_CHANCE, POSSIBLE_CHANCE = -1.2, 0.9, 0.35


class Backbone(nn.Module):
    """`source` is the model's name on its makers' hub, or a folder that holds it."""

    def __init__(self, source: str, patches: int) -> None:
        super().__init__()
        with torch.device("cpu"):
            self.model = Dinov2Model.from_pretrained(source, dtype=torch.float32)
        self._patches = patches
        self._mean, self._spread = torch.tensor([MEAN, SPREAD])[..., None, None]
        self.model.to(self._mean.device)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, and the grid of the others."""
        seen = rgb[:, UNSEEN_PX:-UNSEEN_PX, UNSEEN_PX:-UNSEEN_PX].permute(0, 3, 1, 2)
        planes = functional.interpolate(seen, PATCH_PX * self._patches, mode="bilinear")
        with course.half_precision():
            tokens = self.model((planes - self._mean) / self._spread).last_hidden_state.float()
        return tokens[:, 0], tokens[:, 1:].unflatten(1, (self._patches, self._patches))


class Teacher(nn.Module):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.backbone, self.head = Backbone(source, PATCHES), nn.Linear(2 * WIDTH, 1)
        nn.init.zeros_(self.head.weight)
        for layer in self.modules():
            if isinstance(layer, Dinov2Layer):
                layer.compile(dynamic=False)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the features that they are read from."""
        whole, grid = self.backbone(rgb)
        middle = slice(PATCHES // 2 - 1, PATCHES // 2 + 1)
        summary = torch.cat([whole, grid[:, middle, middle].mean((1, 2))], 1)
        return self.head(summary)[:, 0], summary

    def optimiser(self) -> Optimizer:
        groups = [{"params": self.backbone.parameters()}, {"params": self.head.parameters()}]
        groups[0]["lr"], groups[1]["lr"] = 4e-5, 3e-4
        return AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def lesson(self, atlas: Atlas, mixture: Mixture) -> course.Lesson:
        def losses(_progress: float) -> dict[str, Tensor]:
            crops = random_crops(atlas, mixture.draw())
            logits = self(crops.rgb)[0]
            return {"label": crops.label_losses(logits, logits).mean()}

        return losses

    @torch.no_grad()
    def labels(self, atlas: Atlas, candidates: Tensor, batch: int) -> Tensor:
        """For the targets that nobody labelled, as a table like `candidates`."""
        is_judged = unmatched(atlas, candidates) & (candidates[..., 4] > LEAST_JUDGED_SCORE)
        is_judged &= (atlas.ground != Ground.SURE)[:, None]
        places = Places(is_judged.nonzero()[:, 0], candidates[is_judged][:, :4])
        batches = torch.arange(len(places) + -len(places) % batch).view(-1, batch) % len(places)
        logits = torch.cat([self(plain_crops(atlas, places[rows]))[0] for rows in batches])
        chances, marks = logits[: len(places)].sigmoid(), torch.zeros_like(candidates[..., 4])
        marks[is_judged] = torch.where(
            chances > SURE_CHANCE, Mark.LOOSE, Mark.IGNORED * (chances > POSSIBLE_CHANCE)
        ).float()
        return torch.cat([candidates[..., :4], marks[..., None]], -1) * (marks > 0)[..., None]
