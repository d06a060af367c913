"""The small network that reads frozen DINOv2 features for `thorough`."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models import course
from models.atlas import Atlas
from models.crops import random_crops
from models.looking import taught_loss
from models.places import Mixture
from models.teacher import WIDTH, Backbone, Teacher

PATCHES, HIDDEN = 7, 256


class Probe(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(3 * WIDTH, affine=False),
            nn.Linear(3 * WIDTH, HIDDEN),
            nn.GELU("tanh"),
            nn.Linear(HIDDEN, 1),
        )

    def lesson(
        self, atlas: Atlas, mixture: Mixture, teacher: Teacher, source: str
    ) -> course.Lesson:
        frozen = Backbone(source, PATCHES)

        def losses(_progress: float) -> dict[str, Tensor]:
            crops = random_crops(atlas, mixture.draw())
            with torch.no_grad():
                taught, (whole, grid) = teacher(crops.rgb)[0], frozen(crops.rgb)
            features = torch.cat([whole, grid[:, 3, 3], grid[:, 2:5, 2:5].mean((1, 2))], 1)
            return {"verdict": taught_loss(self(features)[:, 0], taught)}

        return losses

    def save(self, path: Path) -> None:
        """As `anonymizer.analysis.detectors.dinov2` reads it."""
        norm, first, _, second = self
        parts = {
            "mean": norm.running_mean,
            "spread": (norm.running_var + norm.eps).sqrt(),
            "first": first.weight,
            "bias": first.bias,
            "second": second.weight[0],
            "offset": second.bias[0],
        }
        np.savez(path, **{name: part.half().numpy(force=True) for name, part in parts.items()})
