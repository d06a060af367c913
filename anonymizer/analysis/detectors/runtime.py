"""ONNX Runtime, on the device that the user chose."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from anonymizer.core.boxes import Floats, Pixels
from anonymizer.errors import DetectorError

# Its wheels report usage over the network unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

PROVIDERS = {
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
    "migraphx": "MIGraphXExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
ERRORS_ONLY = 3


@cache
def _share_one_arena() -> None:
    """Otherwise each network holds on to the most memory that it ever needed."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


class Network:
    """A bundled network: `(n, height, width, 3)` bytes in, `(n, 5, rows, columns)` out."""

    def __init__(self, path: Path, device: str) -> None:
        present = [
            d for d, name in PROVIDERS.items() if name in onnxruntime.get_available_providers()
        ]
        if device not in ("auto", *present):
            raise DetectorError(
                f"device {device!r} is not available; this ONNX Runtime has {', '.join(present)}"
            )
        wanted = {"auto": "cuda" if "cuda" in present else "cpu"}.get(device, device)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Whole frames run side by side, which scales better.
        options.enable_mem_pattern = False  # Input sizes vary, and each would keep a plan.
        _share_one_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.log_severity_level = ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(path, options, [PROVIDERS[wanted]])
        self.device = wanted if PROVIDERS[wanted] in self._session.get_providers() else "cpu"
        if device not in ("auto", self.device):
            raise DetectorError(f"device {device!r} did not start; check its drivers and libraries")

    def __call__(self, rgb: Pixels) -> Floats:
        return np.asarray(self._session.run(None, {"rgb": np.ascontiguousarray(rgb)})[0])
