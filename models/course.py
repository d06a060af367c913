"""One stage of training: its schedule, its optimisers and its checkpoints."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer

WARM_UP_SHARE, UNTIMED_STEPS, REPORTS = 0.03, 3, 8

Lesson = Callable[[float], Mapping[str, Tensor]]
"""Draws a batch and gives its losses, knowing what share of the course is done."""


def follow(
    name: str,
    lesson: Lesson,
    optimisers: Sequence[Optimizer],
    seconds: float,
    keep: Callable[[], None],
) -> None:
    """Train for `seconds`, as the rates fall linearly to 0, and `keep` the weights now and then."""
    groups = [(group, group["lr"]) for one in optimisers for group in one.param_groups]
    began, progress, step, reports, totals = time.monotonic(), 0.0, 0, 0, []
    while progress < 1:
        losses = lesson(progress)
        totals.append(torch.stack(list(losses.values())))
        totals[-1].sum().backward()
        totals[-1] = totals[-1].detach()
        for group, rate in groups:
            group["lr"] = rate * min(progress / WARM_UP_SHARE, 1 - progress)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        step += 1
        if step <= UNTIMED_STEPS:  # They compile.
            began = time.monotonic()
        progress = (time.monotonic() - began) / seconds
        if int(progress * REPORTS) > reports:
            means = zip(losses, torch.stack(totals).mean(0).tolist(), strict=True)
            print(f"{name}, step {step}:", ", ".join(f"{n} {m:.3f}" for n, m in means), flush=True)
            keep()
            reports, totals = int(progress * REPORTS), []


class _KernelMuon(Muon):
    """Muon wants matrices, so it is handed flat views of channels-last kernels."""

    def __init__(self, kernels: list[Tensor], rate: float) -> None:
        self._pairs = [(kernel, _flat(kernel.detach())) for kernel in kernels]
        matrices = [matrix for _, matrix in self._pairs]
        super().__init__(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: None = None) -> None:
        for kernel, matrix in self._pairs:
            matrix.grad, kernel.grad = _flat(kernel.grad), None
        super().step()


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def optimisers_for(network: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for the hidden convolutions, AdamW for the rest."""
    kernels = [p for p in network.parameters() if p.ndim == 4][1:-1]
    rest = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    return [_KernelMuon(kernels, rate), AdamW(rest, rate, weight_decay=0, fused=True)]


def save(network: nn.Module, path: Path) -> None:
    weights = {n: t.half() if t.is_floating_point() else t for n, t in network.state_dict().items()}
    torch.save({"weights": weights}, partial := path.with_suffix(".partial"))
    partial.replace(path)


def restored[Network: nn.Module](network: Network, path: Path) -> Network:
    """With the weights at `path`, if there are any yet."""
    if path.exists():
        network.load_state_dict(torch.load(path, "cpu")["weights"])
    return network.to(memory_format=torch.channels_last)


def half_precision() -> torch.autocast:
    """On a GPU only, since most processors are far slower in it."""
    return torch.autocast("cuda", torch.bfloat16, torch.get_default_device().type == "cuda")


def run(network: nn.Module, rgb: Tensor) -> Tensor:
    """On views whose channels come last. So do the answer's."""
    with half_precision():
        return network(rgb.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).float()
