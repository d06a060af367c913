"""deface's detector over a folder of photos, and nothing else. Run it with deface's own Python."""

import sys
from pathlib import Path

import cv2
from deface.centerface import CenterFace

if __name__ == "__main__":
    detector = CenterFace(backend="onnxrt")
    for path in sorted(Path(sys.argv[1]).iterdir()):
        detector(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), threshold=0.2)
