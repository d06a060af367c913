"""Plates left exposed, by size and region, and whether Tesseract can read any that are covered."""

import io
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import typer
from PIL import Image

from anonymizer import anonymize_frames
from anonymizer.core.boxes import Floats, Pixels
from anonymizer.settings import DEFAULT_COST_RATIO, Settings, Style
from anonymizer.targets.catalogue import load_analyser
from benchmarks.fairness import Outcome, table_row
from benchmarks.labels import read_plates
from calibration.datasets.photo import LabelledPhoto
from calibration.datasets.pictures import loadable
from calibration.detections import examine
from calibration.exposure import (
    NARROWEST_COUNTED_PLATE_PX,
    Exposure,
    covered_by,
    in_words,
    regions_of,
)
from calibration.video.camera import FPS, film

app = typer.Typer(help=__doc__)

WIDTH_BANDS_PX = (0, 20, 32, 64, 128, 256)
LINE_PX, LEAST_CHARACTERS, LEAST_ALIKE_READINGS, LEAKED_RUN = 48, 5, 2, 3
READ_EVERY = 4  # Of a track's frames.


@app.command()
def accuracy(plates: Path, cache: Path | None = None) -> None:
    """Print Markdown rows by width, and by source for plates that are wide enough to count."""
    (search,) = load_analyser(Settings(targets="plates")).searches
    by_width = defaultdict[int, list[Outcome]](list)
    by_source = defaultdict[str, list[Outcome]](list)
    pictures = defaultdict[str, list[tuple[LabelledPhoto, Pixels]]](list)
    for photo in examine(read_plates(plates), search.ensemble, cache):
        truth = photo.truth
        covered = covered_by(regions_of(search, photo), DEFAULT_COST_RATIO)
        pictures[source := truth.path.parent.name].append((truth, covered))
        exposed = Exposure.of([(truth, covered)], search.kind).exposed
        for width, is_exposed in zip(truth.ellipses[:, 2], exposed, strict=True):
            outcome = Outcome(truth.path, width, is_exposed)
            by_width[max(band for band in WIDTH_BANDS_PX if band <= width)].append(outcome)
            if width >= NARROWEST_COUNTED_PLATE_PX:
                by_source[source].append(outcome)
    print("| group | plates | median width, px | exposed % (95% interval) |\n|---|---|---|---|")
    for band in sorted(by_width):
        print(table_row(f"from {band} px wide", by_width[band]))
    for source in sorted(by_source):
        print(table_row(source, by_source[source]))
    for source in sorted(pictures):
        print(f"{source}: {in_words(Exposure.of(pictures[source], search.kind).summary())}")


@app.command()
def ocr(plates: Path, most: int = 20) -> None:
    """Film photos, and count the plates that can be read before and after, until MOST were."""
    legible = 0
    leaks = Counter[str]()
    rng = np.random.default_rng(0)
    photos = read_plates(plates)
    for item in loadable([photos[index] for index in rng.permutation(len(photos))]):
        rgb = item.load()[1]
        if not any(read([line_of(rgb, plate) for plate in item.photo.ellipses])):
            continue
        shot = list(film(rgb, item.photo, rng))
        frames = [page.pictures()[0].rgb for page, _ in shot]
        for plate in range(len(item.photo.ellipses)):
            track = {n: t.ellipses[plate] for n, (_, t) in enumerate(shot) if not t.doubtful[plate]}
            if not track or not (number := number_on(frames, track)):
                continue
            legible += 1
            for style in get_args(Style):
                covered = list(anonymize_frames(frames, FPS, targets="plates", style=style))
                *single, averaged = readings(covered, track)
                leaks[f"{style}, single frames"] += any(gives_away(number, s) for s in single)
                leaks[f"{style}, averaged"] += gives_away(number, averaged)
        if legible >= most:
            break
    print(f"read before: {legible} plates")
    for manner, count in leaks.items():
        print(f"{LEAKED_RUN} characters in a row read after, {manner}: {count}")


def number_on(frames: Sequence[Pixels], track: dict[int, Floats]) -> str | None:
    """What several readings of a plate agree on. `track` has its label in each frame."""
    votes = Counter(text for text in readings(frames, track) if len(text) >= LEAST_CHARACTERS)
    return next((text for text, n in votes.most_common(1) if n >= LEAST_ALIKE_READINGS), None)


def readings(frames: Sequence[Pixels], track: dict[int, Floats]) -> list[str]:
    """Of single frames, and last of the mean of them all, each aligned by its label."""
    lines = [line_of(frames[frame], label) for frame, label in track.items()]
    return read([*lines[::READ_EVERY], np.mean(lines, axis=0)])


def gives_away(number: str, reading: str) -> bool:
    return SequenceMatcher(None, number, reading).find_longest_match().size >= LEAKED_RUN


def line_of(rgb: Pixels, label: Floats) -> Floats:
    """The plate alone, level and grey."""
    x, y, width, height, degrees = label.tolist()
    size = (4 * LINE_PX, LINE_PX)
    matrix = cv2.getRotationMatrix2D((x, y), degrees, 1)
    matrix[:, 2] -= (x - width / 2, y - height / 2)
    matrix *= np.divide(size, (width, height))[:, None]
    return np.asarray(cv2.warpAffine(rgb, matrix, size, flags=cv2.INTER_CUBIC).mean(axis=2))


def read(lines: Sequence[Floats]) -> list[str]:
    """The letters and digits of each, with its contrast stretched to bring out any trace."""
    stretched = (255 * (line - line.min()) / (np.ptp(line) or 1) for line in lines)
    first, *rest = (Image.fromarray(np.pad(s, 8, "median").astype(np.uint8)) for s in stretched)
    first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    command = ["tesseract", "stdin", "stdout", "--psm", "7"]
    text = subprocess.run(command, input=pages.getvalue(), capture_output=True, check=True).stdout
    found = [re.sub("[^A-Z0-9]", "", page) for page in text.decode().split("\f")]
    return found[: len(lines)]


if __name__ == "__main__":
    app()
