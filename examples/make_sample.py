"""Makes `sample.mp4` from two public-domain portraits, and the README's picture from it.

python examples/make_sample.py
"""

from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image
from skimage.data import astronaut

from anonymizer import anonymize_frames
from anonymizer.core.boxes import Pixels

HERE = Path(__file__).parent
SIZE, FPS, FRAMES = (640, 360), 25, 75


def film() -> list[Pixels]:
    """A slow, slightly unsteady pan across Eileen Collins and Grace Hopper."""
    hopper = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")))
    wall = np.hstack([astronaut(), hopper[:512]])
    frames = []
    for progress in np.linspace(0, 1, FRAMES):
        centre = (430 + 150 * progress, 250 + 6 * np.sin(7 * progress))
        matrix = cv2.getRotationMatrix2D(centre, np.sin(5 * progress), 0.8)
        matrix[:, 2] += np.divide(SIZE, 2) - centre
        frames.append(np.asarray(cv2.warpAffine(wall, matrix, SIZE), np.uint8))
    return frames


def main() -> None:
    frames = film()
    with av.open(HERE / "sample.mp4", "w") as file:
        stream = file.add_stream("libx264", FPS, {"crf": "24"}, width=SIZE[0], height=SIZE[1])
        for rgb in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(stream.encode())
    covered = list(anonymize_frames(frames, FPS))
    gap = np.full((SIZE[1], 8, 3), 255, np.uint8)
    pair = np.hstack([frames[FRAMES // 2], gap, covered[FRAMES // 2]])
    Image.fromarray(pair).save(HERE.parent / "docs/images/before-after.jpg", quality=88)


if __name__ == "__main__":
    main()
