"""Derives the float model that accelerators run from an int8 one.

python -m models.floats MODEL.onnx...

The weights are read as bytes from the int8 file itself, and become floats as the model loads.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import typer
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from anonymizer.analysis.detectors.runtime import float_twin

LEAST_SHARED_BYTES = 1024


def to_float(path: Path) -> onnx.ModelProto:
    """It takes the same pixels, 0 to 255, as floats, and must be saved beside `path`."""
    stored = path.read_bytes()
    quantised, model = onnx.load_from_string(stored), onnx.load_from_string(stored)
    graph, rewriter = model.graph, _Rewriter(quantised.graph)
    del graph.node[:], graph.initializer[:]
    graph.node.extend(new for node in quantised.graph.node for new in rewriter.replace(node))
    for name in sorted({name for node in graph.node for name in node.input} & {*rewriter.values}):
        tensor = numpy_helper.from_array(rewriter.values[name], name)
        if len(weights := tensor.raw_data) >= LEAST_SHARED_BYTES and weights in stored:
            set_external_data(tensor, path.name, stored.index(weights), len(weights))
            tensor.ClearField("raw_data")
        graph.initializer.append(tensor)
    graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT
    return model


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._entry = next(node for node in graph.node if node.op_type == "Conv").input[0]

    def replace(self, node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            yield node
            return
        (source, scale, zero), (result,) = node.input, node.output
        if node.op_type == "QuantizeLinear":  # With a zero point of 0, it stands for a ReLU.
            yield helper.make_node("Identity" if self.values[zero] else "Relu", [source], [result])
        elif source in self.values:
            by_channel = self.values[scale].reshape(-1, *[1] * (self.values[source].ndim - 1))
            self.values[f"{result}_scale"] = np.ascontiguousarray(by_channel)
            yield helper.make_node("Cast", [source], [f"{result}_cast"], to=TensorProto.FLOAT)
            yield helper.make_node("Mul", [f"{result}_cast", f"{result}_scale"], [result])
        elif result == self._entry:
            yield helper.make_node("Mul", [source, scale], [result])
        else:
            yield helper.make_node("Identity", [source], [result])


def derive(models: list[Path]) -> None:
    """Write each model's float twin beside it."""
    for path in models:
        float_twin(path).write_bytes(to_float(path).SerializeToString())


if __name__ == "__main__":
    typer.run(derive)
