"""YuNet and CenterFace as a second opinion on the training labels. Their weights never ship."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anonymizer.analysis.detectors.published import CenterFace, YuNet
from anonymizer.core.boxes import Boxes, Floats, Pixels, centres, iou, sizes
from anonymizer.core.picture import Picture

TEACHER_SURE, TEACHER_SUSPECTS, SECOND_TEACHER_AGREES = 1.5, 0.0, -0.9  # Logits.
VIEW_PX, VIEWED_FACE_PX = 128, 44


class Teachers:
    def __init__(self, folder: Path) -> None:
        self._yunet, self._centerface = YuNet(folder), CenterFace(folder)

    def revise(self, rgb: Pixels, xyxy: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Bring labels to WIDER FACE's way of drawing, and find the unlabelled faces."""
        picture = Picture(rgb)
        seen = self._yunet.detect(picture, {})
        seen = seen[seen.scores > TEACHER_SUSPECTS]
        overlaps = iou(xyxy, seen.xyxy)
        redrawn = xyxy.copy()
        for face, box in zip(*np.nonzero(overlaps > 0.4), strict=True):
            redrawn[face] = seen.xyxy[box]
        extra = seen[overlaps.max(axis=0, initial=0) <= 0.4]
        if len(extra) and not len(xyxy):
            # One teacher alone would excuse the animals that make the best negatives.
            extra = self._confirmed(extra, picture)
        doubtful = (extra.scores < TEACHER_SURE) | (len(xyxy) == 0)
        return np.vstack([redrawn, extra.xyxy]), np.append(np.zeros(len(xyxy), bool), doubtful)

    def opinions(self, picture: Picture, xyxy: Floats) -> Floats:
        """CenterFace's logit for each box, seen at the size that suits it best."""
        logits, view = [], np.empty((VIEW_PX, VIEW_PX, 3), np.uint8)
        for box in xyxy:
            step = float(sizes(box)) / VIEWED_FACE_PX
            corner = centres(box) - step * VIEW_PX / 2
            picture.cut(*corner.tolist(), step, view)
            seen = self._centerface.detect(Picture(view), {})
            is_same = iou((box[None] - np.tile(corner, 2)) / step, seen.xyxy)[0] > 0.3
            logits.append(seen.scores[is_same].max(initial=-np.inf))
        return np.array(logits)

    def _confirmed(self, seen: Boxes, picture: Picture) -> Boxes:
        second = self._centerface.detect(picture, {})
        second = second[second.scores > SECOND_TEACHER_AGREES]
        return seen[iou(seen.xyxy, second.xyxy).max(axis=1, initial=0) > 0.3]
