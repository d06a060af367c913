"""Trains the wide look on a taught bank. Seeded, and resumes from its checkpoint.

python -m models.distil BANK CHECKPOINT --steps N
"""

import time
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from models.networks import WideLook, second_look
from models.pairs import Lessons, PairSamples
from models.train import DECAY_SHARE, WARM_UP_STEPS, Optimiser

GIST, SAVE_EVERY = 64, 250
LOSS_WEIGHTS = {"face": 1, "box": 0.08, "turn": 0.15, "gist": 1, "wide face": 0.3, "wide gist": 0.5}


class Pupil(nn.Module):
    """The wide look, with heads that only training needs.

    The wide view answers by itself too, or the close one, which starts far ahead, would do it all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.network = WideLook()
        self.gist, self.alone = nn.Linear(384, GIST), nn.Linear(192, 1 + GIST)

    def losses(self, lessons: Lessons) -> Tensor:
        """In the order of `LOSS_WEIGHTS`."""
        pixels, chance, boxes, turns, gists = map(torch.from_numpy, lessons)
        with torch.autocast("cpu", torch.bfloat16):
            both, wide = self.network.features(pixels.permute(0, 3, 1, 2).bfloat16().div_(255))
        answers = self.network.head(both.float()).flatten(1)
        alone = self.alone(wide.float().flatten(1))
        turn = functional.cross_entropy(answers[:, 5:], turns, reduction="none")
        return torch.stack(
            [
                functional.binary_cross_entropy_with_logits(answers[:, 0], chance),
                _errors(answers[:, 1:5], boxes).abs().mean(),
                (turn * chance).sum() / chance.sum(),
                _errors(self.gist(both.float().flatten(1)), gists).square().mean(),
                functional.binary_cross_entropy_with_logits(alone[:, 0], chance),
                _errors(alone[:, 1:], gists).square().mean(),
            ]
        )


def _errors(answers: Tensor, targets: Tensor) -> Tensor:
    known = ~targets[:, 0].isnan()
    return answers[known] - targets[known]


def distil(bank: Path, checkpoint: Path, steps: int = 15_000, rate: float = 2e-3) -> None:
    """Train until step STEPS. A new checkpoint starts from second-look.pt beside it."""
    torch.manual_seed(0)
    pupil = Pupil().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, saved = Optimiser(pupil, rate), {}
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        pupil.load_state_dict(saved["pupil"])
    else:
        trained = second_look()
        trained.load_state_dict(torch.load(checkpoint.with_stem("second-look"))["weights"])
        pupil.network.start_from(trained)
    for part, state in zip(optimiser.parts, saved.get("optimiser", ()), strict=False):
        part.load_state_dict(state)
    samples, done = PairSamples(bank), saved.get("step", 0)
    weights = Tensor(list(LOSS_WEIGHTS.values()))
    total, began = torch.zeros(len(weights)), time.monotonic()
    for step in range(done + 1, steps + 1):
        losses = pupil.losses(samples.batch(np.random.default_rng(step)))
        pupil.zero_grad()
        (losses @ weights).backward()
        optimiser.step(min((step - done) / WARM_UP_STEPS, 1, (1 - step / steps) / DECAY_SHARE))
        total += losses.detach()
        if step % SAVE_EVERY == 0 or step == steps:
            state = {"step": step, "pupil": pupil.state_dict()}
            if step < steps:
                state["optimiser"] = [part.state_dict() for part in optimiser.parts]
            torch.save(state, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            means = zip(LOSS_WEIGHTS, (total / SAVE_EVERY).tolist(), strict=True)
            report = ", ".join(f"{name} {mean:.3f}" for name, mean in means)
            print(f"step {step}: {report}, {time.monotonic() - began:.0f} s", flush=True)
            total.zero_()


if __name__ == "__main__":
    typer.run(distil)
