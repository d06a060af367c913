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
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from anonymizer.boxes import Pixels
from anonymizer.detectors.base import PACKAGE_DATA
from anonymizer.detectors.runtime import Network
from models.networks import NETWORKS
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


def to_int8(network: nn.Module, batches: Iterable[Pixels]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(2, 3, 48, 48),),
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
        return _taking_bytes(onnx.load(rounded))


def _taking_bytes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Feed `(n, height, width, 3)` bytes straight to the first convolution.

    Three channels are too few for the fast int8 kernels. So each run of pixels that the stem
    strides over is read as one pixel of more channels, which moves no data.
    """
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    producers = {node.output[0]: node for node in graph.node}
    quantize = next(node for node in graph.node if "rgb" in node.input)
    if not np.isclose(numpy_helper.to_array(tensors[quantize.input[1]]), 1 / 255):
        raise ValueError("the sample crops must span black to white")

    stem = next(node for node in graph.node if node.op_type == "Conv")
    layout = {attribute.name: attribute.ints for attribute in stem.attribute}
    kernel = tensors[producers[stem.input[1]].input[0]]
    run = layout["strides"][1] if layout["strides"] == layout["kernel_shape"] else 1
    if run > 1:
        folded = numpy_helper.to_array(kernel).transpose(0, 3, 1, 2).reshape(-1, 3 * run, run, 1)
        kernel.CopyFrom(numpy_helper.from_array(folded, kernel.name))
        layout["strides"][1] = layout["kernel_shape"][1] = 1

    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, 3 * run]), "run_shape"))
    quantize.CopyFrom(helper.make_node("Transpose", ["runs"], quantize.output, perm=[0, 3, 1, 2]))
    graph.node.insert(0, helper.make_node("Reshape", ["rgb", "run_shape"], ["runs"]))
    graph.input[0].CopyFrom(
        helper.make_tensor_value_info("rgb", TensorProto.UINT8, ["n", "h", "w", 3])
    )
    del graph.value_info[:]
    return model


def export(name: str, corpus_folder: Path, checkpoint: Path, target: Path = PACKAGE_DATA) -> None:
    """Write TARGET/NAME.onnx, and print how far int8 strays from float on fresh crops."""
    network = NETWORKS[name]()
    network.load_state_dict(torch.load(checkpoint, "cpu")["weights"])
    samples = samples_for(name, corpus_folder)
    rng = np.random.default_rng(0)
    model = to_int8(network, (samples.batch(rng)[0] for _ in range(CALIBRATION_BATCHES)))
    onnx.save(model, path := target / f"{name}.onnx")

    pixels, _ = samples.batch(rng)
    with torch.no_grad():
        exact = network(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255).numpy()
    error = np.abs(Network(path, "cpu")(pixels) - exact).transpose(0, 2, 3, 1)[exact[:, 0] > -3]
    print(f"{path}: mean int8 error per channel {error.mean(axis=0).round(3)}")


if __name__ == "__main__":
    typer.run(export)
