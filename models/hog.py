"""Trains the linear SVM of the HOG detector on FDDB folds 1-7, with hard-negative mining.

python -m models.hog FDDB
"""

from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator
from sklearn.svm import LinearSVC
from tqdm import tqdm

from anonymizer.analysis.detectors.base import PACKAGE_DATA
from anonymizer.analysis.detectors.classic import Hog
from anonymizer.core.boxes import Floats, Pixels, around, centres, extents, iou
from calibration.datasets.listings import read_fddb
from models.corpus import FDDB_TRAINING_FOLDS

MINING_ROUNDS, MISTAKES_PER_PHOTO, RANDOM_PER_PHOTO = 3, 12, 6
GROUND_IOU = 0.25
WINDOW = np.array(Hog.WINDOW_PX)


def describe(grey: Pixels, windows: Floats) -> list[Floats]:
    descriptor, features = Hog.descriptor(), []
    for centre, extent in zip(centres(windows).tolist(), extents(windows).tolist(), strict=True):
        patch = cv2.getRectSubPix(grey, [round(side) for side in extent], centre)
        patch = cv2.resize(patch, Hog.WINDOW_PX, interpolation=cv2.INTER_AREA)
        features.append(np.asarray(descriptor.compute(patch)))
    return features


def windows_on(faces: Floats) -> Floats:
    return around(centres(faces), extents(faces)[:, 1:] * WINDOW / (WINDOW[1] - 2 * Hog.CONTEXT_PX))


def random_windows(grey: Pixels, rng: Generator) -> Floats:
    centre = rng.random((RANDOM_PER_PHOTO, 2)) * grey.shape[::-1]
    return around(centre, rng.uniform(1, 4, (RANDOM_PER_PHOTO, 1)) * WINDOW)


def clear_of(windows: Floats, faces: Floats) -> Floats:
    return np.asarray(windows[iou(windows, faces).max(axis=1, initial=0) < GROUND_IOU])


def fit(faces: list[Floats], ground: list[Floats]) -> Floats:
    labels = np.repeat([1, 0], [len(faces), len(ground)])
    svm = LinearSVC(C=0.02, dual=True, random_state=0).fit(faces + ground, labels)
    return np.append(svm.coef_, svm.intercept_).astype(np.float32)


def train(fddb: Path, target: Path = PACKAGE_DATA / "hog.npy") -> None:
    """Each round mines a different third of the photos."""
    rng = np.random.default_rng(0)
    photos = [
        (np.asarray(cv2.imread(str(photo.path), cv2.IMREAD_GRAYSCALE)), windows_on(photo.xyxy))
        for photo in read_fddb(fddb, FDDB_TRAINING_FOLDS)
    ]
    faces, ground = [], []
    for grey, windows in photos:
        large = windows[extents(windows)[:, 1] >= 0.8 * WINDOW[1]]
        mirrored = large[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + np.tile([grey.shape[1], 0], 2)
        faces += describe(grey, large) + describe(grey[:, ::-1].copy(), mirrored)
        ground += describe(grey, clear_of(random_windows(grey, rng), windows))
    svm = fit(faces, ground)
    for turn in range(MINING_ROUNDS):
        detector = Hog(svm)
        for grey, windows in tqdm(photos[turn::MINING_ROUNDS], f"mining, round {turn + 1}"):
            mistakes = clear_of(detector.windows(grey).xyxy, windows)
            ground += describe(grey, mistakes[:MISTAKES_PER_PHOTO])
        svm = fit(faces, ground)
    np.save(target, svm)
    print(f"{target}: {len(faces)} faces, {len(ground)} other windows")


if __name__ == "__main__":
    typer.run(train)
