"""Devices, and the builds of libraries that users have. No accelerator is needed."""

import re
import subprocess
import sys

import numpy as np
import pytest

from anonymizer.analysis.detectors import runtime
from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.dinov2 import DINOV2
from anonymizer.analysis.detectors.published import CENTERFACE, YUNET
from anonymizer.analysis.detectors.runtime import PROVIDERS, Network, float_twin
from anonymizer.errors import DetectorError
from tests import scenes

FINE = PACKAGE_DATA / "fine.onnx"
# A node's `op_type` in protobuf: its tag, its length and its name. Tensors' names do not count.
QUANTISED_OPERATOR = re.compile(rb"\x22[\x0a-\x18](QuantizeLinear|DequantizeLinear|QLinear)")


@pytest.fixture
def idle_cuda(monkeypatch):
    """As a GPU build without drivers does, it lists CUDA, complains and runs on the processor."""
    real, opened = runtime.onnxruntime.InferenceSession, []

    def session(path, options, providers):
        opened.append((path, *providers))
        print("EP Error: falling back")
        return real(path, options, [PROVIDERS["cpu"]])

    listed = [PROVIDERS["cuda"], PROVIDERS["cpu"]]
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: listed)
    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", session)
    return opened


def test_a_device_that_does_no_work_is_not_named_and_keeps_off_standard_output(idle_cuda, capsys):
    assert Network(FINE, "auto").device == "cpu"
    assert idle_cuda == [(float_twin(FINE), PROVIDERS["cuda"]), (FINE, PROVIDERS["cpu"])]
    assert not capsys.readouterr().out
    with pytest.raises(DetectorError, match="'cuda' did not start"):
        Network(FINE, "cuda")


def test_every_network_has_a_twin_without_quantised_operators():
    networks = [path for path in PACKAGE_DATA.rglob("*.onnx") if ".float" not in path.suffixes]
    assert FINE in networks
    assert QUANTISED_OPERATOR.search(FINE.read_bytes())
    for path in networks:
        assert not QUANTISED_OPERATOR.search(float_twin(path).read_bytes())


def test_a_float_twin_gives_what_its_network_does():
    rgb = scenes.walk(1)[0][None]
    twin = runtime.onnxruntime.InferenceSession(float_twin(FINE))
    floats = twin.run(None, {"rgb": rgb.astype(np.float32)})[0]
    assert np.corrcoef(floats.ravel(), Network(FINE, "cpu")(rgb).ravel())[0, 1] > 0.98


@pytest.mark.parametrize("model", [CENTERFACE, DINOV2, YUNET])
def test_a_download_names_a_commit(model):
    assert re.search("/[0-9a-f]{40}/", model.url)


def test_the_default_needs_nothing_that_opencvs_main_wheel_lacks(portrait):
    script = """
import cv2, sys
del cv2.CascadeClassifier, cv2.HOGDescriptor
import anonymizer
print(anonymizer.anonymize(sys.argv[1]).people)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script, portrait])) == 1
