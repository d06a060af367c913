"""Training batches for the wide look: banked patches, reframed, cut and spoilt."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from anonymizer.analysis.detectors import coding
from anonymizer.analysis.detectors.coding import CROP_CONTEXT, CROP_PX
from anonymizer.core.boxes import Floats, Pixels, around, centres, extents
from models import augment, bank
from models.bank import CANDIDATE_PX, PATCH_PX

FACE_PX = CROP_PX / CROP_CONTEXT
EDGE_SHARE, WINDOW_SHARE, OCCLUDED_SHARE = 0.2, 0.04, 0.04


class Lessons(NamedTuple):
    """`boxes` and `gists` are NaN where they are not known."""

    pixels: Pixels
    chances: Floats
    boxes: Floats
    turns: np.ndarray
    gists: Floats


class PairSamples:
    CROPS = 256

    def __init__(self, folder: Path) -> None:
        self._collections = bank.load(folder)
        taught = [np.load(one.path.with_suffix(".npz")) for one in self._collections]
        self._chances, weights, self._gists = (
            np.concatenate([one[column] for one in taught])
            for column in ("chance", "weight", "gist")
        )
        self._faces = np.concatenate([one.rows["face"] for one in self._collections])
        self._shares = weights.cumsum(dtype=float) / weights.sum(dtype=float)
        self._firsts = np.cumsum([0, *(len(one.rows) for one in self._collections)])

    def batch(self, rng: Generator) -> Lessons:
        rows = np.searchsorted(self._shares[:-1], rng.random(self.CROPS))
        owners = np.searchsorted(self._firsts, rows, "right") - 1
        degrees = np.array([augment.roll_degrees(rng) for _ in rows]) + rng.normal(0, 5, len(rows))
        linear, shift = _framings(degrees, rng)
        close, wide = _matrices(linear, shift), _matrices(linear, shift / 2)
        pixels = np.empty((len(rows), 2 * CROP_PX, CROP_PX, 3), np.uint8)
        turns, gists = np.round(degrees / 90).astype(int) % 4, self._gists[rows].astype(np.float32)
        for n, (owner, index) in enumerate(zip(owners, rows - self._firsts[owners], strict=True)):
            patch, views = self._collections[owner].patch(index), np.split(pixels[n], 2)
            for part, matrix, view in zip(np.split(patch, 2), (close, wide), views, strict=True):
                cv2.warpAffine(part, matrix[n], view.shape[:2], view, borderMode=cv2.BORDER_REFLECT)
            pixels[n] = augment.spoil(pixels[n], rng)
            if _hide_part(views, rng) or turns[n]:
                gists[n] = np.nan
        faces = self._faces[rows] * CANDIDATE_PX
        centre = np.einsum("nij,nj->ni", linear, centres(faces)) + shift
        extent = np.sqrt(np.einsum("nij,nj->ni", linear**2, extents(faces) ** 2))
        boxes = coding.encode(around(centre, extent), np.zeros(2)).astype(np.float32)
        return Lessons(pixels, self._chances[rows], boxes, turns, gists)


def _framings(degrees: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Maps about the centre. A few are much squeezed and sheared, as a fisheye's corners are."""
    count, cos, sin = len(degrees), np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    strain = np.where(rng.random((count, 1, 1)) < 0.1, 0.15, 0.04)
    shape = np.eye(2) + (strain * rng.normal(0, 1, (count, 2, 2))).clip(-0.3, 0.3)
    shape[:, :, 0] *= rng.choice((1, -1), (count, 1))
    zoom = FACE_PX / CANDIDATE_PX * np.exp(rng.normal(0, 0.1, (count, 1, 1)))
    return zoom * turn @ shape, rng.normal(0, 0.055 * FACE_PX, (count, 2))


def _matrices(linear: Floats, shift: Floats) -> Floats:
    offset = shift + (CROP_PX - 1) / 2 - linear.sum(axis=2) * (PATCH_PX - 1) / 2
    return np.concatenate([linear, offset[..., None]], axis=2)


def _hide_part(views: list[Pixels], rng: Generator) -> bool:
    """Perhaps put the frame's edges or a bar in both views. True if that reaches the candidate."""
    kind, side, shade = rng.random(), int(rng.integers(4)), np.zeros(3)
    if kind < EDGE_SHARE:
        edges = {side: rng.uniform(0, 1.2), (side + 2) % 4: rng.uniform(0.7, 4)}
    elif kind < EDGE_SHARE + WINDOW_SHARE:  # A face larger than the frame.
        half = rng.uniform(0.17, 0.6)
        edges = {(side + n) % 4: half * (1.7 if n % 2 else 1) for n in range(4)}
    elif kind < EDGE_SHARE + WINDOW_SHARE + OCCLUDED_SHARE:
        edges, shade = {side: rng.uniform(0, 0.3)}, rng.integers(30, 200) + rng.normal(0, 10, 3)
    else:
        return False
    for view, face_px in zip(views, (FACE_PX, FACE_PX / 2), strict=True):
        for turns, reach in edges.items():
            np.rot90(view, turns)[: max(math.floor(CROP_PX / 2 - reach * face_px), 0)] = shade.clip(
                0
            )
    return min(edges.values()) < 0.6
