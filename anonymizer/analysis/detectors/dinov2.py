"""DINOv2-small, frozen, as a last opinion on the candidates that the wide look is unsure of."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from anonymizer.analysis.detectors.base import PACKAGE_DATA, Detector, digest
from anonymizer.analysis.detectors.download import RemoteModel
from anonymizer.analysis.detectors.looks import WideLook, crops_around
from anonymizer.analysis.detectors.transformer import VIEW_PX, Transformer, gelu
from anonymizer.analysis.detectors.verdicts import COSTLY, Verdicts
from anonymizer.core.boxes import Boxes, Floats, sizes
from anonymizer.core.picture import Picture

DINOV2 = RemoteModel(
    "https://huggingface.co/facebook/dinov2-small/resolve/"
    "ed25f3a31f01632728cabb09d1542f84ab7b0056/model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "Apache-2.0",
)
PROBE = PACKAGE_DATA / "dinov2-probe.npz"
CONTEXT = 3  # A view's side, in candidate sizes.
UNSURE, SMALLEST_PX = (-3.5, 2.5), 14
MOST_VIEWS, VIEWS_AT_ONCE = 48, 8  # Of one picture. A view is a billion multiply-adds.


class DinoV2(Detector):
    """Where it does not look, it repeats the wide look."""

    name = "dinov2"
    follows = (WideLook.name,)
    reentrant = True

    def __init__(self, folder: Path | None = None) -> None:
        self.settings = {"weights": DINOV2.sha256, "probe": digest(PROBE.read_bytes())}
        self._transformer = Transformer(DINOV2.locate(folder))
        with np.load(PROBE) as stored:
            self._probe = {name: values.astype(np.float32) for name, values in stored.items()}

    def detect(self, picture: Picture, earlier: Mapping[str, Boxes]) -> Boxes:
        found, (low, high) = earlier[WideLook.name], UNSURE
        is_unsure = (low < found.scores) & (found.scores < high) & (sizes(found.xyxy) > SMALLEST_PX)
        is_unsure &= is_unsure.cumsum() <= MOST_VIEWS
        verdicts: Verdicts = picture.memory.setdefault(self.name, Verdicts(COSTLY))
        judged = verdicts.on(found[is_unsure], picture.time_s, partial(self._judge, picture))
        return Boxes.join([found[~is_unsure], judged])

    def _judge(self, picture: Picture, xyxy: Floats) -> Boxes:
        views = crops_around(picture, xyxy, CONTEXT, VIEW_PX)
        logits = np.zeros(len(xyxy))
        for at in range(0, len(xyxy), VIEWS_AT_ONCE):
            features = self._transformer.features(views[at : at + VIEWS_AT_ONCE])
            logits[at : at + VIEWS_AT_ONCE] = ask(self._probe, features)
        return Boxes.of(xyxy, logits)


def ask(probe: Mapping[str, Floats], features: Floats) -> Floats:
    """The logit of a face, by the project's own small network on the transformer's features."""
    hidden = gelu((features - probe["mean"]) / probe["spread"] @ probe["first"].T + probe["bias"])
    return np.asarray(hidden @ probe["second"] + probe["offset"])
