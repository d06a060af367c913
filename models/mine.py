"""Collects the scanners' false candidates, for all three networks to learn from.

python -m models.mine CORPUS
"""

from pathlib import Path

import numpy as np
import typer
from tqdm import tqdm

from anonymizer.boxes import Boxes, iou
from anonymizer.detectors.bundled import OVERLAP, Coarse, Fine, SecondLook
from anonymizer.picture import Picture
from models import corpus, pools
from models.samples import SecondLookSamples

FLOOR = -1.3  # Lower than at run time: the scanners have already seen these photos.
MOST_PER_PHOTO = 100


def mine(corpus_folder: Path, judged: bool = False) -> None:
    """Write CORPUS/mistakes.npy, using the exported networks.

    With --judged, the second look so far scores the mistakes, and the true faces into
    CORPUS/verdicts.npy, so that training meets the hard ones most often.
    """
    second_look = SecondLook() if judged else None
    scanners = Fine(), Coarse()
    for scanner in scanners:
        scanner.floor = FLOOR
    rows, verdicts = [], []
    for number, photo in enumerate(tqdm(corpus.load(corpus_folder))):
        picture = Picture(photo.levels[0], still=False)
        found = Boxes.join(scanner.detect(picture, {}) for scanner in scanners).strongest(OVERLAP)
        overlaps = iou(found.xyxy, photo.xyxy).max(axis=1, initial=0)
        wrong = found[overlaps < SecondLookSamples.GROUND_IOU][:MOST_PER_PHOTO]
        if second_look:
            wrong = Boxes(wrong.xyxy, second_look.judge(picture, wrong.xyxy).scores)
            verdicts.append(second_look.judge(picture, photo.faces).scores)
        rows.append(np.column_stack([np.full(len(wrong), number), wrong.xyxy, wrong.scores]))
    np.save(corpus_folder / pools.MISTAKES, np.vstack(rows))
    if judged:
        np.save(corpus_folder / pools.VERDICTS, np.concatenate(verdicts))


if __name__ == "__main__":
    typer.run(mine)
