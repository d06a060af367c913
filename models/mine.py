"""Finds what is most worth learning: the detectors' false candidates, and the faces they miss.

python -m models.mine CORPUS [--teachers TEACHERS]
"""

from pathlib import Path

import numpy as np
import typer
from tqdm import tqdm

from anonymizer.analysis.detectors.bundled import OVERLAP, Coarse, Fine
from anonymizer.analysis.detectors.looks import SecondLook
from anonymizer.core.boxes import Boxes, Floats, iou
from anonymizer.core.picture import Picture
from models import corpus, pools
from models.samples import SecondLookSamples
from models.teachers import Teachers

FLOOR = -1.3  # Lower than at run time: the scanners have already seen these photos.
MOST_PER_PHOTO = 100
EASY_WEIGHT, HOPELESS_WEIGHT = 0.35, 0.1
TEACHER_SEES_NOTHING = -2.0


def difficulties(picture: Picture, faces: Boxes, teachers: Teachers) -> Floats:
    """Weights that favour the faces which the second look doubts, if anything can be seen of them.

    About half of those that it rejects are wrong labels, or show no face to anyone.
    """
    weights = EASY_WEIGHT + 1 / (1 + np.exp(faces.scores - 1))
    rejected = np.flatnonzero(faces.scores < 0)
    hopeless = teachers.opinions(picture, faces.xyxy[rejected]) < TEACHER_SEES_NOTHING
    weights[rejected[hopeless]] = HOPELESS_WEIGHT
    return np.asarray(weights)


def without_real_faces(picture: Picture, wrong: Boxes, teachers: Teachers) -> Boxes:
    """A mistake on which the teacher agrees is more likely a face that nobody labelled."""
    is_real = wrong.scores > 0
    is_real[is_real] = teachers.opinions(picture, wrong.xyxy[is_real]) > 0
    return wrong[~is_real]


def mine(corpus_folder: Path, teachers: Path | None = None) -> None:
    """Add the exported scanners' mistakes to the corpus.

    With --teachers, the second look so far weighs those and the true faces, so that training meets
    the hard ones most often.
    """
    judges = (SecondLook(), Teachers(teachers)) if teachers else None
    scanners = Fine(), Coarse()
    for scanner in scanners:
        scanner.floor = FLOOR
    rows, weights = [], []
    for number, photo in enumerate(tqdm(corpus.load(corpus_folder))):
        picture = Picture(photo.levels[0], closely=False)
        found = Boxes.join(scanner.detect(picture, {}) for scanner in scanners).strongest(OVERLAP)
        overlaps = iou(found.xyxy, photo.xyxy).max(axis=1, initial=0)
        wrong = found[overlaps < SecondLookSamples.GROUND_IOU][:MOST_PER_PHOTO]
        if judges:
            second_look, tutors = judges
            wrong, faces = (
                Boxes(xyxy, second_look.judge(picture, xyxy).scores)
                for xyxy in (wrong.xyxy, photo.faces)
            )
            wrong = without_real_faces(picture, wrong, tutors)
            weights.append(difficulties(picture, faces, tutors))
        rows.append(np.column_stack([np.full(len(wrong), number), wrong.xyxy, wrong.scores]))
    np.save(corpus_folder / pools.MISTAKES, np.vstack(rows))
    if judges:
        np.save(corpus_folder / pools.DIFFICULTIES, np.concatenate(weights))


if __name__ == "__main__":
    typer.run(mine)
