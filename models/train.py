"""Trains one bundled network. Seeded, and resumes from its checkpoint.

python -m models.train NAME CORPUS CHECKPOINT --steps N
"""

import time
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from anonymizer.analysis.detectors import coding
from models import corpus, pools
from models.networks import NETWORKS
from models.samples import ScannerSamples, SecondLookSamples

WARM_UP_STEPS, DECAY_SHARE, SAVE_EVERY = 200, 0.9, 500
FACE_PX = {"fine": (10, 56), "coarse": (11, 88)}


def samples_for(name: str, folder: Path) -> ScannerSamples | SecondLookSamples:
    photos = corpus.load(folder)
    faces, mistakes = pools.faces(photos, folder), pools.mistakes(photos, folder)
    if name in FACE_PX:
        return ScannerSamples(photos, faces, mistakes, FACE_PX[name])
    if mistakes is None:
        raise typer.BadParameter(f"{folder} has no mistakes to learn from; run models.mine first")
    return SecondLookSamples(faces, mistakes)


def losses(predictions: Tensor, targets: Tensor, *, dense: bool) -> Tensor:
    """The face loss and the box loss, per face. Channels come last."""
    logit, box = predictions[..., 0], predictions[..., 1:]
    heat, weight, box_weight = targets[..., :3].unbind(-1)
    face_loss = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    if dense:  # Quality focal loss, or the easy ground would drown everything else.
        face_loss = face_loss * (logit.sigmoid() - heat).square()
    error = (box - targets[..., 3:]).abs()
    extent = coding.TYPICAL_FACE_PX * (targets[..., 5:] * coding.LOG_SIZE_UNIT).exp()
    box_loss = 2 * error[..., :2] * coding.OFFSET_UNIT_PX / extent
    box_loss = (box_loss + error[..., 2:] * coding.LOG_SIZE_UNIT).sum(-1)
    faces = box_weight.sum().clamp(min=8)
    return torch.stack([(face_loss * weight).sum(), 0.8 * (box_loss * box_weight).sum()]) / faces


class Optimiser:
    """Muon for the hidden convolutions, AdamW for the rest."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        self._rate = rate
        self._kernels = [p for p in network.parameters() if p.ndim == 4][1:-1]
        # Muon wants matrices, so it is handed flat views of the channels-last kernels.
        self._matrices = [_flat(kernel.detach()) for kernel in self._kernels]
        rest = [p for p in network.parameters() if not any(p is k for k in self._kernels)]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.Muon(self._matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        ]

    def step(self, schedule: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _flat(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = self._rate * schedule
            part.step()


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def train(
    name: str,
    corpus_folder: Path,
    checkpoint: Path,
    steps: int = 40_000,
    rate: float = 2e-3,
    device: str = "cpu",
) -> None:
    """Train until step STEPS. Raising STEPS for a finished checkpoint trains it further."""
    torch.manual_seed(0)
    network = NETWORKS[name]().to(device, memory_format=torch.channels_last)
    optimiser, done = Optimiser(network, rate), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        network.load_state_dict(saved["weights"])
        done = saved["step"]
        for part, state in zip(optimiser.parts, saved.get("optimiser", ()), strict=False):
            part.load_state_dict(state)
    samples = samples_for(name, corpus_folder)
    total, began = torch.zeros(2, device=device), time.monotonic()
    for step in range(done + 1, steps + 1):
        pixels, targets = samples.batch(np.random.default_rng([*name.encode(), step]))
        rgb = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2).bfloat16().div_(255)
        with torch.autocast(rgb.device.type, torch.bfloat16):
            predictions = network(rgb).permute(0, 2, 3, 1)
        loss = losses(
            predictions.float(), torch.from_numpy(targets).to(device), dense=name in FACE_PX
        )
        network.zero_grad()
        loss.sum().backward()
        optimiser.step(min((step - done) / WARM_UP_STEPS, 1, (1 - step / steps) / DECAY_SHARE))
        total += loss.detach()
        if step % SAVE_EVERY == 0 or step == steps:
            state = {"step": step, "weights": network.state_dict()}
            if step < steps:
                state["optimiser"] = [part.state_dict() for part in optimiser.parts]
            torch.save(state, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            face, box = (total / SAVE_EVERY).tolist()
            elapsed = time.monotonic() - began
            print(f"step {step}: face {face:.4f}, box {box:.4f}, {elapsed:.0f} s", flush=True)
            total.zero_()


if __name__ == "__main__":
    typer.run(train)
