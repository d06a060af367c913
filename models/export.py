"""Turns one target's checkpoints into the int8 ONNX files that ship, and their float twins.

python -m models.export faces|plates CORPUS CHECKPOINTS [NETWORK]...

CORPUS only sets the ranges of the activations, so a few of its files are enough.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import onnx
import torch
import typer
from torch import nn

from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.coding import CROP_PX
from anonymizer.analysis.detectors.runtime import Network
from anonymizer.core.boxes import Pixels
from models import course, places
from models.atlas import Atlas
from models.close_ups import letterboxed
from models.crops import close_up, paired, random_crops
from models.floats import derive
from models.networks import NETWORKS
from models.recipes import RECIPES
from models.scanning import tiles
from models.stem import fold_stem

# isort: split
# Only now, once the runtime module has turned telemetry off.
from onnxruntime import quantization

CALIBRATION_BATCHES, BATCH = 16, 32


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Pixels] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"rgb": batch.transpose(0, 3, 1, 2) / np.float32(255)}


def to_int8(network: nn.Module, batches: Iterable[Pixels]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(2, 3, 2 * CROP_PX, CROP_PX),),
            exact,
            input_names=["rgb"],
            output_names=["predictions"],
            dynamic_axes={"rgb": {0: "n", 2: "h", 3: "w"}, "predictions": {0: "n", 2: "y", 3: "x"}},
            opset_version=17,
            dynamo=False,
        )
        quantization.quantize_static(
            exact,
            rounded,
            _Samples(batches),
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # 8-bit weights saturate on x86 processors without VNNI.
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
        )
        return fold_stem(onnx.load(rounded))


def _batch(name: str, atlas: Atlas, mixture: places.Mixture) -> Pixels:
    if name in atlas.recipe.scanners:
        rgb = tiles(atlas, mixture.draw())[0]
    elif name == "close-up":
        rgb = letterboxed(atlas, mixture.draw())
    else:
        rgb = random_crops(atlas, mixture.draw()).rgb
        rgb = close_up(rgb) if name == atlas.recipe.close_look else paired(rgb)
    return (255 * rgb).round().byte().numpy()


@torch.compiler.set_stance("force_eager")
def export(
    target: str,
    corpus: Path,
    checkpoints: Path,
    networks: Annotated[list[str] | None, typer.Argument()] = None,
    folder: Path = PACKAGE_DATA,
) -> None:
    """Write each network into --folder, and print how far int8 strays from float."""
    torch.manual_seed(0)
    recipe = RECIPES[target]
    atlas = Atlas(corpus, recipe)
    mixture = places.Mixture({places.targets(atlas): 0.6, places.anywhere(atlas): 0.4}, BATCH)
    for name in networks or recipe.networks:
        network = course.restored(NETWORKS[name](), checkpoints / f"{name}.pt")
        pixels, *batches = (_batch(name, atlas, mixture) for _ in range(CALIBRATION_BATCHES + 1))
        onnx.save(to_int8(network, batches), path := folder / f"{name}.onnx")
        derive([path])

        exact = network(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255).numpy(force=True)
        errors = np.abs(Network(path, "cpu")(pixels) - exact).transpose(0, 2, 3, 1)
        print(f"{path}: mean int8 error by channel {errors[exact[:, 0] > -3].mean(0).round(3)}")


if __name__ == "__main__":
    typer.run(export)
