"""Rewrites a quantised network's first convolution to take bytes, and to run fast.

The fast int8 kernels want many channels in and out, and a stem has 3 in and as few as 16 out. So
each run of pixels is read as one pixel of more channels, and gives several neighbouring outputs at
once. The results are the same, and no data moves.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FAST_CHANNELS = 32


def fold_stem(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model, now taking `(n, height, width, 3)` bytes."""
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    producers = {node.output[0]: node for node in graph.node}
    entry = next(node for node in graph.node if "rgb" in node.input)
    if not np.isclose(numpy_helper.to_array(tensors[entry.input[1]]), 1 / 255):
        raise ValueError("the sample crops must span black to white")

    stem = next(node for node in graph.node if node.op_type == "Conv")
    layout = {attribute.name: attribute.ints for attribute in stem.attribute}
    kernel, *per_channel = (
        tensors[name] for one in stem.input[1:] for name in producers[one].input
    )
    channels, stride = kernel.dims[0], layout["strides"][1]
    outputs = max(FAST_CHANNELS // channels, 1)
    folded, pads = _folded(numpy_helper.to_array(kernel), stride, layout["pads"][1], outputs)
    kernel.CopyFrom(numpy_helper.from_array(folded, kernel.name))
    for tensor in per_channel:
        repeated = np.tile(numpy_helper.to_array(tensor), outputs)
        tensor.CopyFrom(numpy_helper.from_array(repeated, tensor.name))
    layout["strides"][1], layout["kernel_shape"][1] = 1, folded.shape[3]
    layout["pads"][1], layout["pads"][3] = pads

    if outputs > 1:
        rounding = next(node for node in graph.node if stem.output[0] in node.input)
        result, rounding.output[0] = rounding.output[0], "folded"
        after = list(graph.node).index(rounding) + 1
        last = helper.make_node("Transpose", ["folded"], ["folded_last"], perm=[0, 2, 3, 1])
        for node in reversed([last, *_regrouping(graph, "folded_last", channels, result)]):
            graph.node.insert(after, node)
    graph.node.remove(entry)
    for node in reversed(_regrouping(graph, "rgb", folded.shape[1], entry.output[0])):
        graph.node.insert(0, node)
    graph.input[0].CopyFrom(
        helper.make_tensor_value_info("rgb", TensorProto.UINT8, ["n", "h", "w", 3])
    )
    del graph.value_info[:]
    return model


def _folded(
    kernel: np.ndarray, stride: int, pad: int, outputs: int
) -> tuple[np.ndarray, tuple[int, int]]:
    """The kernel over runs of `outputs` strides, and the runs of padding on each side."""
    channels, _, rows, columns = kernel.shape
    run = stride * outputs
    before, after = -(-pad // run), (columns - pad - stride - 1) // run + 1
    wide = np.zeros((outputs, channels, 3, rows, (before + 1 + after) * run), kernel.dtype)
    for output in range(outputs):
        left = before * run + output * stride - pad
        wide[output, ..., left : left + columns] = kernel
    by_run = wide.reshape(outputs * channels, 3, rows, -1, run).transpose(0, 4, 1, 2, 3)
    return by_run.reshape(outputs * channels, 3 * run, rows, -1), (before, after)


def _regrouping(
    graph: onnx.GraphProto, source: str, channels: int, target: str
) -> list[onnx.NodeProto]:
    """Nodes that read channels-last rows as pixels of `channels`, and put the channels first."""
    shape, regrouped = f"{source}_shape", f"{source}_regrouped"
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels]), shape))
    return [
        helper.make_node("Reshape", [source, shape], [regrouped]),
        helper.make_node("Transpose", [regrouped], [target], perm=[0, 3, 1, 2]),
    ]
