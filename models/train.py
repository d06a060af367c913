"""Trains every network for one target, carrying on from the checkpoints that there are.

python -m models.train faces|plates CORPUS CHECKPOINTS [--stage NAME:SECONDS]...
"""

import random
import time
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import nn
from torch.optim import AdamW

from models import close_ups, course, looking, mine, places, scanning
from models.atlas import Atlas
from models.networks import NETWORKS
from models.places import Mixture
from models.probe import Probe
from models.recipes import RECIPES
from models.teacher import Teacher

STAGES = ["teacher:100", "scanners:250", "looks:500"]
NEW_RATE, RESUMED_RATE = 4e-3, 2.5e-3


class School:
    """Each public method is a stage. Without the teacher's, the looks learn from labels alone."""

    def __init__(self, atlas: Atlas, folder: Path, backbone: str, batch: int) -> None:
        self._atlas, self._folder, self._backbone, self._batch = atlas, folder, backbone, batch
        self._scanners = {name: self._network(name) for name in atlas.recipe.scanners}
        self._teacher: Teacher | None = None
        self._candidates: torch.Tensor | None = None

    def teacher(self, seconds: float) -> None:
        """Tune the teacher, unless that was done, and let it label what people did not."""
        self._teacher = teacher = Teacher(self._backbone)
        path = self._path(f"{self._atlas.recipe.wide_look}-teacher")
        if path.exists():
            teacher.load_state_dict(torch.load(path)["weights"])
        else:
            lesson = teacher.lesson(self._atlas, self._mixture(0.4, 0.56, self._batch // 2))
            course.follow("teacher", lesson, [teacher.optimiser()], seconds, lambda: None)
            course.save(teacher, path)
        teacher.requires_grad_(False)
        labels = teacher.labels(self._atlas, self._mined(), self._batch)
        print("model-labelled, by mark:", labels[..., 4].long().flatten().bincount().tolist()[1:])
        self._atlas.add_labels(labels)

    def scanners(self, seconds: float) -> None:
        lesson = scanning.lesson(self._atlas, self._mixture(0.6, 0.28, self._batch), self._scanners)
        self._teach("scanners", lesson, self._scanners, [], seconds)
        self._candidates = None

    def looks(self, seconds: float) -> None:
        recipe, mixture = self._atlas.recipe, self._mixture(0.36, 0.58, self._batch)
        looks = {n: self._network(n) for n in (recipe.wide_look, recipe.close_look) if n}
        wide, close = looks[recipe.wide_look], looks.get(recipe.close_look)
        mimic = looking.Mimic()
        lesson = looking.lesson(self._atlas, mixture, self._teacher, wide, mimic, close)
        self._teach("looks", lesson, looks, [AdamW(mimic.parameters(), 2e-3, fused=True)], seconds)

    def close_up(self, seconds: float) -> None:
        network, frames = self._network("close-up"), close_ups.mixture(self._atlas, self._batch)
        lesson = close_ups.lesson(self._atlas, frames, network)
        self._teach("close-up", lesson, {"close-up": network}, [], seconds)

    def probe(self, seconds: float) -> None:
        probe, mixture = Probe(), self._mixture(0.36, 0.6, self._batch)
        lesson = probe.lesson(self._atlas, mixture, self._teacher, self._backbone)
        optimiser, path = AdamW(probe.parameters(), 2e-3), self._folder / "dinov2-probe.npz"
        course.follow("probe", lesson, [optimiser], seconds, lambda: probe.save(path))

    def _teach(
        self,
        stage: str,
        lesson: course.Lesson,
        networks: dict[str, nn.Module],
        optimisers: list[torch.optim.Optimizer],
        seconds: float,
    ) -> None:
        def keep() -> None:
            for name, network in networks.items():
                course.save(network, self._path(name))

        for name, network in networks.items():
            rate = RESUMED_RATE if self._path(name).exists() else NEW_RATE
            optimisers += course.optimisers_for(network.train(), rate)
        course.follow(stage, lesson, optimisers, seconds, keep)

    def _mixture(self, target_share: float, mistake_share: float, batch: int) -> Mixture:
        shares = {
            places.targets(self._atlas): target_share,
            places.anywhere(self._atlas): 1 - target_share - mistake_share,
        }
        if all(self._path(name).exists() for name in self._scanners):
            shares[places.mistakes(self._atlas, self._mined())] = mistake_share
        return Mixture(shares, batch)

    def _mined(self) -> torch.Tensor:
        if self._candidates is None:
            self._candidates = mine.candidates(self._atlas, self._scanners.values(), self._batch)
            print(f"{self._candidates[..., 4].isfinite().sum():,} candidates", flush=True)
        return self._candidates

    def _network(self, name: str) -> nn.Module:
        return course.restored(NETWORKS[name](), self._path(name))

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.pt"


def train(
    target: str,
    corpus: Path,
    checkpoints: Path,
    stage: Annotated[list[str], typer.Option(metavar="NAME:SECONDS")] = STAGES,
    backbone: str = "facebook/dinov2-small",
    device: str = "cuda",
    batch: int = 1024,
) -> None:
    """The stages are teacher, scanners and looks; for faces, also close_up and probe."""
    random.seed(0)
    torch.manual_seed(0)
    torch.set_default_device(device)
    torch.backends.cudnn.benchmark = True
    began = time.monotonic()
    atlas = Atlas(corpus, RECIPES[target])
    school = School(atlas, checkpoints, backbone, batch)
    for name, seconds in (one.split(":") for one in stage):
        print(f"{time.monotonic() - began:.0f} s: {name}, on {len(atlas):,} pictures", flush=True)
        getattr(school, name)(float(seconds))
    print(f"{time.monotonic() - began:.0f} s: done", flush=True)


if __name__ == "__main__":
    typer.run(train)
