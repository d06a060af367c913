"""Lessons for the looks, from the labels and from what the teacher makes of each crop."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models import course
from models.atlas import Atlas
from models.crops import Crops, close_up, paired, random_crops
from models.geometry import box_errors, encode
from models.networks import WideLook
from models.places import Mixture
from models.teacher import WIDTH, Teacher

TEMPERATURE = 2  # Masks are decided at long odds, so the teacher's faint chances matter.
LABEL_WEIGHT, UNTAUGHT_WEIGHT, BOX_WEIGHT, TURN_WEIGHT = 0.6, 2, 0.8, 0.15


class Mimic(nn.Linear):
    """Guesses the teacher's features from a wide look's, which then must know more than a label."""

    def __init__(self) -> None:
        super().__init__(WideLook.SUMMARY, 2 * WIDTH)

    def loss(self, summary: Tensor, features: Tensor) -> Tensor:
        """What all crops share is no lesson, so the mean is taken out."""
        guess = self(summary.flatten(1))
        return 1 - functional.cosine_similarity(guess, features - features.mean(0)).mean()


def lesson(
    atlas: Atlas,
    mixture: Mixture,
    teacher: Teacher | None,
    wide: WideLook,
    mimic: Mimic,
    close: nn.Module | None,
) -> course.Lesson:
    def losses(progress: float) -> dict[str, Tensor]:
        crops = random_crops(atlas, mixture.draw())
        with torch.no_grad():
            taught, features = teacher(crops.rgb) if teacher else (None, None)
        with course.half_precision():
            summary = wide.summary(paired(crops.rgb).permute(0, 3, 1, 2)).float()
        answers = wide.head(summary).flatten(1)
        turns = functional.cross_entropy(answers[:, 5:], crops.quarter_turns, reduction="none")
        result = {
            "verdict": _verdict_loss(answers[:, 0], taught, crops),
            "box": _box_loss(answers[:, 1:5], crops),
            "turn": TURN_WEIGHT * _mean_of(turns, crops.is_target),
        }
        if teacher:
            result["mimicry"] = (1 - 0.8 * progress) * mimic.loss(summary, features)
        if close:
            near = course.run(close, close_up(crops.rgb)).flatten(1)
            result["close verdict"] = _verdict_loss(near[:, 0], taught, crops)
            result["close box"] = _box_loss(near[:, 1:], crops)
        logits = answers[:, 0].detach()
        mixture.revise(_hardness(logits, taught if teacher else logits, crops))
        return result

    return losses


def taught_loss(logits: Tensor, taught: Tensor) -> Tensor:
    chances = (taught / TEMPERATURE).sigmoid()
    return TEMPERATURE**2 * functional.binary_cross_entropy_with_logits(
        logits / TEMPERATURE, chances
    )


def _verdict_loss(logits: Tensor, taught: Tensor | None, crops: Crops) -> Tensor:
    if taught is None:
        return UNTAUGHT_WEIGHT * crops.label_losses(logits, logits).mean()
    return taught_loss(logits, taught) + LABEL_WEIGHT * crops.label_losses(logits, taught).mean()


def _box_loss(channels: Tensor, crops: Crops) -> Tensor:
    errors = box_errors(channels, encode(crops.xyxy, 0))
    return BOX_WEIGHT * _mean_of(errors, crops.is_drawn)


def _mean_of(losses: Tensor, counts: Tensor) -> Tensor:
    return (losses * counts).sum() / counts.sum().clamp(min=1)


def _hardness(logits: Tensor, taught: Tensor, crops: Crops) -> Tensor:
    gap = ((logits / TEMPERATURE).sigmoid() - (taught / TEMPERATURE).sigmoid()).abs()
    return 0.02 + gap + 0.1 * crops.label_losses(logits, taught).clamp(max=1.5)
