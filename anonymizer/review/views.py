"""What the page shows of a plan: overviews as JSON, and pictures as JPEG."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from anonymizer.analysis.evidence.mass import should_cover
from anonymizer.core.boxes import Pixels, around, centres, sizes
from anonymizer.core.canvas import Canvas, Coding
from anonymizer.core.faces import HUNDREDTHS, Faces
from anonymizer.core.masks import Masks
from anonymizer.plan.doubts import Doubt, DoubtFinder, under_other_masks
from anonymizer.plan.storage import FilePlan
from anonymizer.render.painter import Painter
from anonymizer.settings import Settings

LONGEST_SIDE_PX, THUMBNAIL_PX = 1920, 96
OUTLINED_WITHIN = 1.5  # Fainter near misses would only clutter the picture.


def track_summaries(plan: FilePlan) -> Iterator[dict[str, Any]]:
    for rows in plan.track_rows():
        faces = Faces(rows[:, 1:])
        clearest = int(
            (faces.evidence + 3 * faces.seen + np.log(sizes(faces.masks.astype(float)))).argmax()
        )
        yield {
            "id": int(faces.tracks[0]),
            "first": int(rows[0, 0]),
            "last": int(rows[-1, 0]),
            "peak": int(rows[:, 6].max()) / HUNDREDTHS,
            "clearest": int(rows[clearest, 0]),
        }


def doubts_in(plan: FilePlan, cost_ratio: float) -> list[Doubt]:
    finder = DoubtFinder(cost_ratio)
    for faces, time_ms in zip(plan.faces(), plan.times_ms, strict=True):
        finder.step(faces, time_ms / 1000, plan.size)
    return finder.flush()


def outlines(plan: FilePlan, faces: Faces, masks: Masks, cost_ratio: float) -> list[dict[str, Any]]:
    painted = {track for track, _, _ in masks}
    near = should_cover(faces.evidence + OUTLINED_WITHIN, cost_ratio)
    near &= ~under_other_masks(faces, cost_ratio)
    shown = [
        {"track": t, "box": box, "state": "zone" if square else "covered"}
        for t, box, square in masks
    ]
    for track, box, is_near in zip(faces.tracks.tolist(), faces.masks.tolist(), near, strict=True):
        if track not in painted and (is_near or track in plan.edits.visible):
            state = "visible" if track in plan.edits.visible else "near"
            shown.append({"track": track, "box": box, "state": state})
    return shown


def frame_jpeg(rgb: Pixels, masks: Masks, settings: Settings) -> bytes:
    height, width = rgb.shape[:2]
    scale = min(LONGEST_SIDE_PX / max(width, height), 1)
    shown = np.asarray(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    Painter(settings.style, settings.rgb).cover(
        Canvas([shown], Coding.rgb(255), width, height), masks, 0
    )
    return _jpeg(shown)


def thumbnail_jpeg(rgb: Pixels, mask: np.ndarray) -> bytes:
    square = around(centres(mask.astype(float)), np.repeat(sizes(mask.astype(float)), 2))
    left, top, right, bottom = square.clip(0).astype(int).tolist()
    crop = rgb[min(top, len(rgb) - 1) : bottom + 1, min(left, rgb.shape[1] - 1) : right + 1]
    scale = THUMBNAIL_PX / max(crop.shape[:2])
    size = [max(round(side * scale), 1) for side in crop.shape[1::-1]]
    return _jpeg(
        np.asarray(
            cv2.resize(crop, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        )
    )


def _jpeg(rgb: cv2.typing.MatLike) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
