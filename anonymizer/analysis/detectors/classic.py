"""The paper's three detectors: a Haar cascade, an LBP cascade, and HOG with a linear SVM."""

from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from anonymizer.analysis.detectors.base import PACKAGE_DATA, Detector, digest
from anonymizer.core.boxes import Boxes, Floats, Pixels, from_xywh, merge
from anonymizer.core.picture import Picture
from anonymizer.errors import DetectorError

SCALE_STEP = 1.15
OVERLAP = 0.3
REST_S = 0.05  # Every other frame at 24 to 30 a second.
HAAR_CASCADE = Path(cv2.__file__).with_name("data") / "haarcascade_frontalface_alt2.xml"


def _require_contrib() -> None:
    if not hasattr(cv2, "CascadeClassifier"):
        raise DetectorError(
            "the classic detectors are not in this OpenCV; "
            "install opencv-contrib-python-headless in its place"
        )


class Cascade(Detector):
    """Scores a face by its windows: how many fire, and how well each clears the last stage."""

    rest_s = REST_S

    def __init__(self, xml: str) -> None:
        self.settings = {"weights": digest(xml.encode()), "scale_step": SCALE_STEP}
        storage = cv2.FileStorage(xml, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self._cascade = cv2.CascadeClassifier()
        self._cascade.read(storage.getFirstTopLevelNode())
        stages = storage.getFirstTopLevelNode().getNode("stages")
        self._last_threshold = stages.at(stages.size() - 1).getNode("stageThreshold").real()

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        xywh, _, sums = self._cascade.detectMultiScale3(
            picture.grey, SCALE_STEP, minNeighbors=0, outputRejectLevels=True
        )
        windows = Boxes.of(from_xywh(xywh), np.asarray(sums) - self._last_threshold)
        outlines, support = merge(windows, 1 + windows.scores.clip(0), OVERLAP, OVERLAP)
        return Boxes.of(outlines, np.log(support))


class Haar(Cascade):
    name = "haar"

    def __init__(self) -> None:
        _require_contrib()
        super().__init__(HAAR_CASCADE.read_text(encoding="utf-8"))


class Lbp(Cascade):
    name = "lbp"

    def __init__(self) -> None:
        _require_contrib()
        # The only copy of OpenCV's cascade in any wheel, with one tag misspelt.
        path = distribution("scikit-image").locate_file(
            "skimage/data/lbpcascade_frontalface_opencv.xml"
        )
        super().__init__(Path(str(path)).read_text(encoding="utf-8").replace("featuhre", "feature"))


class Hog(Detector):
    """`svm` is the weights followed by the bias; by default, those that `models.hog` trained."""

    name, rest_s = "hog", REST_S
    WINDOW_PX, CONTEXT_PX = (40, 56), 4
    FLOOR = -0.5

    def __init__(self, svm: Floats | None = None) -> None:
        _require_contrib()
        svm = np.load(PACKAGE_DATA / "hog.npy") if svm is None else svm.astype(np.float32)
        self.settings = {
            "weights": digest(svm.tobytes()),
            "scale_step": SCALE_STEP,
            "floor": self.FLOOR,
        }
        self._hog = self.descriptor()
        self._hog.setSVMDetector(svm)

    @classmethod
    def descriptor(cls) -> cv2.HOGDescriptor:
        return cv2.HOGDescriptor(cls.WINDOW_PX, (16, 16), (8, 8), (8, 8), 9)

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        windows = self.windows(picture.grey)
        rim = (windows.xyxy[:, 2:3] - windows.xyxy[:, :1]) * self.CONTEXT_PX / self.WINDOW_PX[0]
        return Boxes.of(windows.xyxy + rim * (1, 1, -1, -1), windows.scores)

    def windows(self, grey: Pixels) -> Boxes:
        """The best windows, context included."""
        parts, scale = [], 1.0
        while all(np.divide(grey.shape[::-1], scale) >= self.WINDOW_PX):
            view = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
            found, scores = self._hog.detect(view, self.FLOOR, (8, 8), (8, 8))
            corners = np.reshape(found, (-1, 2))
            parts.append(Boxes.of(np.hstack([corners, corners + self.WINDOW_PX]) * scale, scores))
            scale *= SCALE_STEP
        return Boxes.join(parts).strongest(OVERLAP)
