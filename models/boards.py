"""Plates of layouts that the photos lack, and signs that are lettered alike but are no plates."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from anonymizer.core.boxes import Floats, Pixels, extents

Colour = tuple[int, int, int]

FONT = cv2.FontFace("sans")
WIDTH_PX = 104
WHITE, BLACK, YELLOW, BLUE = (235, 235, 235), (20, 20, 20), (235, 195, 30), (20, 60, 170)
RED, GREEN, GREY = (175, 30, 35), (25, 110, 60), (170, 172, 175)
# Ground and ink, each as often as it is listed.
SCHEMES = [(WHITE, BLACK)] * 9 + [(YELLOW, BLACK)] * 4 + [(WHITE, BLUE), (WHITE, RED)] * 2
SCHEMES += [(BLACK, WHITE), (GREY, BLACK)] * 2
SCHEMES += [(BLUE, WHITE), (RED, WHITE), (GREEN, WHITE), (WHITE, GREEN), (BLACK, YELLOW)]
# A stands for a letter and 0 for a digit.
LONG_NUMBERS = [
    "A AA 0000",
    "AA00 AAA",
    "AA-000-AA",
    "0000 AAA",
    "AAA-0000",
    "00-AAA-0",
    "AA 00000",
]
SHORT_NUMBERS = ["0AAA000", "AAA 000", "AAA-0000", "000 AAA", "AA0 A0A", "00-00"]
HALF_NUMBERS = ["AA 00", "AAA", "0000", "A 000", "AA00A"]


def _number(patterns: list[str], rng: Generator) -> str:
    kinds = {"A": string.ascii_uppercase, "0": string.digits}
    choices = (kinds.get(mark, mark) for mark in patterns[rng.integers(len(patterns))])
    return "".join(choice[rng.integers(len(choice))] for choice in choices)


def _word(rng: Generator) -> str:
    word = "".join(rng.choice(list("aaeeiioubcdfghklmnprrsstt"), rng.integers(3, 11)))
    return word.upper() if rng.random() < 0.5 else word.title()


def _write(board: Pixels, text: str, box: tuple[float, ...], ink: Colour, rng: Generator) -> None:
    """Stretch `text` over `box`, which is in shares of the board's sides."""
    left, top, right, bottom = np.rint(np.multiply(box, board.shape[1::-1] * 2)).astype(int)
    letters = np.zeros((36, 26 * len(text)), np.uint8)
    cv2.putText(letters, text, (2, 28), (255,), FONT, 24, int(rng.integers(400, 800)))
    x, y, width, height = cv2.boundingRect(letters)
    size = max(int(right - left), 1), max(int(bottom - top), 1)
    cover = cv2.resize(letters[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    part = board[top : top + size[1], left : left + size[0]]
    part[:] = part + cover[..., None] / 255 * (np.array(ink) - part)


def plate(aspect: float, rng: Generator) -> Pixels:
    """A long plate, one with a picture and mottoes, or one of two lines, as suits `aspect`."""
    ground, ink = SCHEMES[rng.integers(len(SCHEMES))]
    board = np.full((max(round(WIDTH_PX / aspect), 16), WIDTH_PX, 3), ground, np.uint8)
    if aspect > rng.uniform(2.2, 3):
        has_band = rng.random() < 0.65
        if has_band:
            board[:, : WIDTH_PX // 11] = BLUE
        _write(
            board,
            _number(LONG_NUMBERS, rng),
            (0.13 if has_band else 0.06, 0.18, 0.94, 0.82),
            ink,
            rng,
        )
    elif aspect > rng.uniform(1.2, 1.9):
        scenery = cv2.resize(rng.normal(0, rng.uniform(0, 45), (3, 2, 3)), board.shape[1::-1])
        board = (board + scenery).clip(0, 255).astype(np.uint8)
        _write(board, _number(SHORT_NUMBERS, rng), (0.07, 0.32, 0.93, 0.77), ink, rng)
        _write(board, _word(rng), (0.27, 0.08, 0.73, 0.23), (ink, RED, BLUE)[rng.integers(3)], rng)
        _write(board, _word(rng), (0.2, 0.84, 0.8, 0.93), ink, rng)
    else:
        _write(board, _number(HALF_NUMBERS, rng), (0.18, 0.1, 0.82, 0.45), ink, rng)
        _write(board, _number(HALF_NUMBERS, rng), (0.08, 0.55, 0.92, 0.9), ink, rng)
    if rng.random() < 0.6:
        cv2.rectangle(board, (0, 0), (WIDTH_PX - 1, len(board) - 1), BLACK, int(rng.integers(1, 4)))
    return board


def sign(aspect: float, rng: Generator) -> Pixels:
    """Words on a board, in a plate's colours."""
    ground, ink = SCHEMES[rng.integers(len(SCHEMES))]
    board = np.full((round(WIDTH_PX / aspect), WIDTH_PX, 3), ground, np.uint8)
    lines = 1 if aspect > 2.5 else int(rng.integers(2, 4))
    for line in range(lines):
        _write(
            board, _word(rng), (0.08, (line + 0.2) / lines, 0.92, (line + 0.8) / lines), ink, rng
        )
    return board


def paste(board: Pixels, rgb: Pixels, box: Floats, rng: Generator) -> None:
    """Put `board` over `box`, about as bright as what it hides."""
    left, top, right, bottom = np.rint(box).clip(0).astype(int)
    part = rgb[top:bottom, left:right]
    if part.size and extents(box).min() > 3:
        gain = np.clip(part.max() / 255 * rng.uniform(0.7, 1.1), 0.3, 1)
        fitted = cv2.resize(board, part.shape[1::-1], interpolation=cv2.INTER_AREA)
        haze = rng.uniform(0, 0.35)
        part[:] = cv2.GaussianBlur(fitted, (3, 3), 0.5) * gain * (1 - haze) + haze * part.mean()
