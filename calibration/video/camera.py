"""Films a labelled photo with a simulated handheld camera, so that each frame's faces are known."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, Pixels, holds
from anonymizer.media.photo.page import Page
from calibration.datasets.photo import LabelledPhoto

FPS, FRAMES = 25, 36
SIZES = ((960, 540), (1120, 630))  # Frames that are examined closely, and frames that are not.
SHAKE_PX, SHUTTER = 6, 0.4  # The shutter is open for this share of a frame's time.
GRAIN = np.random.default_rng(0).normal(0, 1, (768, 1280, 1)).repeat(3, axis=2).astype(np.float32)


def film(rgb: Pixels, truth: LabelledPhoto, rng: Generator) -> Iterator[tuple[Page, LabelledPhoto]]:
    """One shot that pans from face to face while it zooms, rolls and shakes."""
    size = SIZES[rng.integers(len(SIZES))]
    grain, quality = rng.uniform(1, 4), int(rng.integers(45, 90))
    poses = _poses(rgb, truth, size, rng)
    for number, (opening, closing) in enumerate(poses):
        first, second = (cv2.warpAffine(rgb, pose, size) for pose in (opening, closing))
        top, left = rng.integers(0, np.subtract(GRAIN.shape[:2], size[::-1]))
        noise = GRAIN[top : top + size[1], left : left + size[0]]
        blurred = cv2.addWeighted(first, 0.5, second, 0.5, 0)
        noisy = cv2.addWeighted(blurred, 1, noise, grain, 0, dtype=cv2.CV_8U)
        _, data = cv2.imencode(".jpg", noisy, (cv2.IMWRITE_JPEG_QUALITY, quality))
        page = Page(
            np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), "RGB", number / FPS, still=False
        )
        yield page, _in_frame(truth, (opening + closing) / 2, size)


def _poses(
    rgb: Pixels, truth: LabelledPhoto, size: tuple[int, int], rng: Generator
) -> Iterator[tuple[Floats, Floats]]:
    """For each frame, the photo's transforms as the shutter opens and as it closes."""
    sights = truth.ellipses[:, :2] if len(truth.ellipses) else np.divide([rgb.shape[1::-1]], 2)
    looked_at = sights[rng.integers(len(sights), size=2)] + rng.normal(0, 50, (2, 2))
    zooms = size[0] / rgb.shape[1] * rng.uniform(0.9, 1.7, 2)
    start, end = np.column_stack([looked_at, rng.normal(0, 6, 2), zooms])
    rhythm, phase = rng.uniform(0.4, 0.9, 2), rng.uniform(0, 2 * np.pi, 2)

    def pose(frame: float) -> Floats:
        x, y, degrees, zoom = start + (end - start) * frame / FRAMES
        matrix = cv2.getRotationMatrix2D((x, y), degrees, zoom)
        matrix[:, 2] += np.divide(size, 2) - (x, y) + SHAKE_PX * np.sin(rhythm * frame + phase)
        return np.asarray(matrix)

    return ((pose(frame), pose(frame + SHUTTER / 2)) for frame in range(FRAMES))


def _in_frame(truth: LabelledPhoto, pose: Floats, size: tuple[int, int]) -> LabelledPhoto:
    """A face whose middle is out of the frame counts neither way."""
    # OpenCV puts pixel centres at whole numbers.
    middles = (truth.ellipses[:, :2] - 0.5) @ pose[:, :2].T + pose[:, 2] + 0.5
    zoom, degrees = np.hypot(*pose[0, :2]), np.degrees(np.arctan2(pose[1, 0], pose[0, 0]))
    ellipses = np.column_stack(
        [middles, truth.ellipses[:, 2:4] * zoom, truth.ellipses[:, 4] + degrees]
    )
    is_outside = ~holds(np.array([0, 0, *size]), middles)
    return replace(truth, ellipses=ellipses, doubtful=truth.doubtful | is_outside)
