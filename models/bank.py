"""The bank: the detectors' candidates, cut out with their surroundings, a file per collection."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels, centres, sizes
from anonymizer.core.picture import Picture

PATCH_PX, CANDIDATE_PX = 72, 28  # A patch has a close view above one of twice the reach.
ROW = np.dtype(
    [
        ("picture", "i4"),
        ("size_px", "f4"),
        ("scan", "f4"),  # The scanners' logit.
        ("verdict", "f4"),  # The second look's.
        ("label", "f4"),  # NaN where the collection's labels do not say.
        ("face", "f4", 4),  # The labelled box, in candidate sizes from the centre, or NaN.
        ("end", "i8"),  # Of its JPEG among the collection's bytes.
    ]
)
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 94),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def patch_of(picture: Picture, box: Floats) -> bytes:
    views = np.empty((2, PATCH_PX, PATCH_PX, 3), np.uint8)
    for view, reach in zip(views, (1, 2), strict=True):
        step = reach * float(sizes(box)) / CANDIDATE_PX
        picture.cut(*(centres(box) - step * PATCH_PX / 2).tolist(), step, view)
    return cv2.imencode(".jpg", np.vstack(views)[..., ::-1], _JPEG)[1].tobytes()


def save(path: Path, entries: Iterable[tuple[np.ndarray, Sequence[bytes]]]) -> None:
    """`entries` has each picture's rows and patches."""
    tables, patches = zip(*entries, strict=True)
    rows, flat = np.concatenate(tables), [patch for some in patches for patch in some]
    rows["picture"] = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    rows["end"] = np.cumsum([len(patch) for patch in flat])
    path.with_suffix(".jpegs").write_bytes(b"".join(flat))
    np.save(path, rows)


class Collection:
    def __init__(self, path: Path) -> None:
        self.name, self.path = path.stem, path
        self.rows = np.load(path)
        self._starts = np.append(0, self.rows["end"]).tolist()
        self._bytes = np.asarray(np.memmap(path.with_suffix(".jpegs"), np.uint8, "r"))

    def patch(self, index: int) -> Pixels:
        data = self._bytes[self._starts[index] : self._starts[index + 1]]
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def load(folder: Path) -> list[Collection]:
    return [Collection(path) for path in sorted(folder.glob("*.npy"))]
