"""The verifier's view of a face: a normalised crop, described by DCTmod2."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from anonymizer.core.boxes import Floats, Pixels

ROWS, COLUMNS = 80, 64
EYE_ROW, EYE_DISTANCE_PX = 16, 33
BLOCK, STRIDE = 8, 4
COEFFICIENTS, AS_DELTAS = 15, 3


def _zigzag_basis() -> Floats:
    cosines = dct(np.eye(BLOCK), axis=0, norm="ortho")
    order = sorted(np.ndindex(BLOCK, BLOCK), key=lambda at: (sum(at), at[1 - sum(at) % 2]))
    kernels = [np.outer(cosines[v], cosines[u]).ravel() for v, u in order[:COEFFICIENTS]]
    return np.array(kernels, np.float32).T


_BASIS = _zigzag_basis()


def normalised_crop(grey: Pixels, eyes: Floats) -> Pixels:
    across, down = (eyes[1] - eyes[0]) / EYE_DISTANCE_PX
    linear = np.array([[across, -down], [down, across]])
    origin = eyes.mean(axis=0) - linear @ ((COLUMNS - 1) / 2, EYE_ROW)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([linear, origin])
    crop = cv2.warpAffine(
        grey, matrix, (COLUMNS, ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(cv2.equalizeHist(crop))


def dct_mod2(crop: Pixels) -> Floats:
    """`(221, 18)`. The first coefficients follow the lighting, so deltas replace them."""
    blocks = sliding_window_view(crop.astype(np.float32), (BLOCK, BLOCK))[::STRIDE, ::STRIDE]
    spectra = (blocks.reshape(-1, BLOCK * BLOCK) @ _BASIS).reshape(*blocks.shape[:2], -1)
    low = spectra[..., :AS_DELTAS]
    across, down = (low[1:-1, 2:] - low[1:-1, :-2]) / 2, (low[2:, 1:-1] - low[:-2, 1:-1]) / 2
    features = np.concatenate([across, down, spectra[1:-1, 1:-1, AS_DELTAS:]], axis=-1)
    return features.reshape(-1, features.shape[-1])


def describe(rgb: Pixels, eyes: Floats) -> Floats:
    return dct_mod2(normalised_crop(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), eyes))
