"""How tracks and persons split and swap, on sequences in which people's identities are known.

LABELS maps the path of each frame under FRAMES to whole-person `boxes` and their `ids`. A folder of
frames is a sequence.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer

from anonymizer.core.boxes import Floats, Indices, centres, extents, sizes
from anonymizer.media.photo.page import Page
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser

FPS = 25
FACE_DEPTH, FACE_SIZE = 0.09, 0.125  # Shares of a standing person's height.
MOST_MISFIT, LEAST_LEAD = 1.1, 0.3
LEAST_SWAPPED_FRAMES = 3


def identities(faces: Floats, label: dict[str, Any]) -> Indices:
    """Whose each face is, or -1 where it is at nobody's head or at that of several."""
    people = np.reshape(label["boxes"], (-1, 4))
    heights = extents(people)[:, 1]
    heads = np.column_stack([centres(people)[:, 0], people[:, 1] + FACE_DEPTH * heights])
    misfit = np.linalg.norm(centres(faces)[:, None] - heads, axis=-1) / (FACE_SIZE * heights)
    misfit += np.abs(np.log(sizes(faces)[:, None] / (FACE_SIZE * heights)))
    misfit = np.hstack([misfit, np.full((len(faces), 2), np.inf)])
    best, second = np.sort(misfit, axis=1).T[:2]
    is_clear = (best < MOST_MISFIT) & (second > best + LEAST_LEAD)
    return np.where(is_clear, np.array([*label["ids"], -1, -1])[misfit.argmin(axis=1)], -1)


def summary(frames: Counter[tuple[int, int]]) -> str:
    """`frames` counts each pair of a true identity and the number that it was given."""
    by_truth, by_number = defaultdict(list), defaultdict(list)
    for (truth, number), count in frames.items():
        by_truth[truth].append(count)
        by_number[number].append(count)
    total = max(frames.total(), 1)
    in_main = sum(map(max, by_truth.values())) / total
    wrong = 1 - sum(map(max, by_number.values())) / total
    swaps = sum(sum(n >= LEAST_SWAPPED_FRAMES for n in ns) > 1 for ns in by_number.values())
    return f"{len(by_truth)} | {len(by_number)} | {in_main:.0%} | {swaps} | {wrong:.1%}"


def main(frames: Path, labels: Path) -> None:
    """Print a Markdown row for each sequence's tracks, and one for its persons."""
    known = json.loads(labels.read_text())
    analyser = load_analyser(Settings())

    def pages(names: list[str]) -> Iterator[Page]:
        for number, name in enumerate(names):
            rgb = np.asarray(cv2.imread(str(frames / name), cv2.IMREAD_COLOR_RGB))
            yield Page(rgb, "RGB", number / FPS, still=False)

    print("| sequence | unit | people | units | in main unit | swaps | wrong |")
    for folder, group in groupby(sorted(known), lambda name: Path(name).parent):
        names = list(group)
        counts = {"track": Counter[Any](), "person": Counter[Any]()}
        for name, (_, regions) in zip(names, analyser.analyse(pages(names)), strict=True):
            faces = regions[regions.seen & (regions.evidence > 0)]
            truths = identities(faces.xyxy.astype(float), known[name])
            for unit, counter in counts.items():
                counter.update(
                    np.rec.fromarrays([truths, faces.columns[unit]])[truths >= 0].tolist()
                )
        for unit, counter in counts.items():
            print(f"| {folder.parent.name} | {unit} | {summary(counter)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
