"""Turns a checkpoint into the int8 ONNX file that ships.

python -m models.export NAME CORPUS CHECKPOINT
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
import typer
from torch import nn

from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.runtime import Network, float_twin
from anonymizer.core.boxes import Pixels
from models.floats import to_float
from models.networks import NETWORKS
from models.stem import fold_stem
from models.train import samples_for

# isort: split
# Only now, once the runtime module has turned telemetry off.
from onnxruntime import quantization

CALIBRATION_BATCHES = 24


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Pixels] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"rgb": batch.transpose(0, 3, 1, 2) / np.float32(255)}


def save(model: onnx.ModelProto, path: Path) -> None:
    """Write an int8 model, and its float twin for accelerators."""
    onnx.save(model, path)
    onnx.save(to_float(model), float_twin(path))


def to_int8(network: nn.Module, batches: Iterable[Pixels]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(2, 3, 96, 48),),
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


def export(name: str, corpus_folder: Path, checkpoint: Path, target: Path = PACKAGE_DATA) -> None:
    """Write TARGET/NAME.onnx, and print how far int8 strays from float on fresh crops."""
    network = NETWORKS[name]()
    network.load_state_dict(torch.load(checkpoint, "cpu")["weights"])
    samples = samples_for(name, corpus_folder)
    rng = np.random.default_rng(0)
    model = to_int8(network, (samples.batch(rng)[0] for _ in range(CALIBRATION_BATCHES)))
    save(model, path := target / f"{name}.onnx")

    pixels, _ = samples.batch(rng)
    with torch.no_grad():
        exact = network(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255).numpy()
    error = np.abs(Network(path, "cpu")(pixels) - exact).transpose(0, 2, 3, 1)[exact[:, 0] > -3]
    print(f"{path}: mean int8 error per channel {error.mean(axis=0).round(3)}")


if __name__ == "__main__":
    typer.run(export)
