"""ONNX Runtime, on the device that the user chose."""

import json
import os
import sys
import tempfile
from contextlib import nullcontext, redirect_stdout
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np

from anonymizer.analysis.detectors.coding import CROP_PX
from anonymizer.core.boxes import Floats, Pixels
from anonymizer.errors import DetectorError

# Its wheels report usage over the network unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# Not TensorRT or MIGraphX: they compile anew for each input size, which changes at every frame.
PROVIDERS = {
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
ERRORS_ONLY = 3
_ONE_AT_A_TIME = Lock()  # DirectML forbids concurrent runs.


@cache
def _share_one_arena() -> None:
    """Otherwise each network holds on to the most memory that it ever needed."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


class Network:
    """A bundled network: `(n, height, width, 3)` bytes in, `(n, channels, rows, columns)` out.

    `path` is the int8 model. Accelerators lack its operators, so they get its float twin.
    """

    def __init__(self, path: Path, device: str) -> None:
        available = onnxruntime.get_available_providers()
        present = [d for d, name in PROVIDERS.items() if name in available]
        if device not in ("auto", *present):
            raise DetectorError(
                f"device {device!r} is not available; this ONNX Runtime has {', '.join(present)}"
            )
        onnxruntime.disable_telemetry_events()
        wanted = {"auto": "cuda" if "cuda" in present else "cpu"}.get(device, device)
        session = None if wanted == "cpu" else _accelerated(float_twin(path), PROVIDERS[wanted])
        self.device = wanted if session else "cpu"
        if device not in ("auto", self.device):
            raise DetectorError(f"device {device!r} did not start; check its drivers and libraries")
        self._session = session or _session(path, PROVIDERS["cpu"], _options())
        self._turn = _ONE_AT_A_TIME if self.device == "directml" else nullcontext()

    def __call__(self, rgb: Pixels) -> Floats:
        pixels = np.ascontiguousarray(rgb, np.uint8 if self.device == "cpu" else np.float32)
        with self._turn:
            return np.asarray(self._session.run(None, {"rgb": pixels})[0])


def float_twin(path: Path) -> Path:
    return path.with_suffix(".float.onnx")


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Whole frames run side by side, which scales better.
    options.enable_mem_pattern = False  # Input sizes vary, and each would keep a plan.
    _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = ERRORS_ONLY
    return options


def _session(
    path: Path, provider: str, options: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    with redirect_stdout(sys.stderr):  # Its complaints would otherwise land in piped video.
        session = onnxruntime.InferenceSession(path, options, [provider])
    session.disable_fallback()
    return session


def _accelerated(path: Path, provider: str) -> onnxruntime.InferenceSession | None:
    """None if a trial run leaves any convolution to the processor, which happens silently."""
    with tempfile.TemporaryDirectory() as folder:
        options = _options()
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "trial"))
        session = _session(path, provider, options)
        session.run(None, {"rgb": np.zeros((1, 2 * CROP_PX, CROP_PX, 3), np.float32)})
        steps = [event["args"] for event in json.loads(Path(session.end_profiling()).read_bytes())]
    on_processor = (step["op_name"] for step in steps if step.get("provider") == PROVIDERS["cpu"])
    return None if any("Conv" in name for name in on_processor) else session
