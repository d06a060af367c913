"""YuNet and CenterFace, the two published networks that `thorough` adds.

Both files declare a fixed input size. OpenCV runs them at any size; ONNX Runtime will not.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np

from anonymizer.analysis.detectors.base import Detector
from anonymizer.analysis.detectors.download import RemoteModel
from anonymizer.core.boxes import Boxes, Pixels, around, from_xywh, sizes
from anonymizer.core.picture import Picture, pad_to_multiple

YUNET = RemoteModel(
    "https://huggingface.co/opencv/face_detection_yunet/resolve/"
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "MIT",
)
CENTERFACE = RemoteModel(
    "https://raw.githubusercontent.com/Star-Clouds/CenterFace/"
    "b82ec0c4844e89fd5a0305986aed9bdf33c72585/models/onnx/centerface_bnmerged.onnx",
    "09189deaaf8646c5c51a68447e3c744ea1e211798155d4728c20507b9f5aefbc",
    "MIT",
)
LARGEST_FACE_PX = 256  # Beyond this both networks need a reduced picture.
LARGEST_VIEW_PIXELS = 9_000_000  # Bounds their memory; the bundled detectors see the rest.
OVERLAP = 0.35


class YuNet(Detector):
    name = "yunet"
    heeds_closely = False
    FLOOR = 0.15

    def __init__(self, folder: Path | None = None) -> None:
        self.settings = {"weights": YUNET.sha256, "floor": self.FLOOR}
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._network = cv2.FaceDetectorYN.create(
            str(YUNET.locate(folder)), "", (32, 32), self.FLOOR, OVERLAP
        )

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        return _at_every_scale(self._scan, picture)

    def _scan(self, rgb: Pixels) -> Boxes:
        self._network.setInputSize(rgb.shape[1::-1])
        _, rows = self._network.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        return Boxes.of() if rows is None else Boxes.of(from_xywh(rows[:, :4]), rows[:, -1])


class CenterFace(Detector):
    name = "centerface"
    heeds_closely = False
    FLOOR, STRIDE = 0.05, 4

    def __init__(self, folder: Path | None = None) -> None:
        self.settings = {"weights": CENTERFACE.sha256, "floor": self.FLOOR}
        self._network = cv2.dnn.readNetFromONNX(str(CENTERFACE.locate(folder)))

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        return _at_every_scale(self._scan, picture)

    def _scan(self, rgb: Pixels) -> Boxes:
        self._network.setInput(cv2.dnn.blobFromImage(rgb))
        heat, log_hw, offset_yx = (maps[0] for maps in self._network.forward(["537", "538", "539"]))
        rows, columns = np.nonzero(heat[0] > self.FLOOR)
        centre = np.column_stack([columns, rows]) + offset_yx[::-1, rows, columns].T + 0.5
        extent = np.exp(log_hw[::-1, rows, columns].T)
        return Boxes.of(around(centre, extent), heat[0, rows, columns]).scaled(self.STRIDE)


def _at_every_scale(scan: Callable[[Pixels], Boxes], picture: Picture) -> Boxes:
    """Merge the scans of the picture at full size, a quarter, and so on. Scores become logits."""
    halvings = 0
    while picture.width * picture.height / 4**halvings > LARGEST_VIEW_PIXELS:
        halvings += 1
    scans: list[Boxes] = []
    while True:
        view = picture.halved(halvings)
        seen = scan(pad_to_multiple(view, 32))
        if scans:  # Smaller faces are drawn better on the level before.
            seen = seen[sizes(seen.xyxy) > LARGEST_FACE_PX / 6]
        scans.append(seen.scaled(2**halvings))
        if min(view.shape[:2]) <= LARGEST_FACE_PX:
            break
        halvings += 2
    found = Boxes.join(scans).strongest(OVERLAP)
    chance = found.scores.clip(max=0.999)
    return Boxes.of(found.xyxy, np.log(chance / (1 - chance)))
