"""Reads CSV files as people and spreadsheets really save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anonymizer.errors import InputError

SEPARATORS = ",;\t|"
NO_VALUE = {"", "na", "n/a", "nan", "none", "null"}
# Thousands that cannot be taken for decimals: set off by spaces, or followed by real decimals.
GROUPED = (
    r"-?\d{1,3}(?:(?:(?P<space>[ '])\d{3})(?:[.,]\d+)?|(?P<mark>[.,])\d{3}(?!(?P=mark))[.,]\d+)"
)
HEADER_WITHIN_ROWS = 50
MOST_BYTES = 1 << 30


@dataclass(frozen=True)
class Row:
    where: str
    cells: Mapping[str, str]
    decimal_commas: bool

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.where}: {cause}")

    def is_blank(self, columns: Sequence[str]) -> bool:
        return all(self.cells[column].casefold() in NO_VALUE for column in columns)

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise self.error(f"{column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        text = unicodedata.normalize("NFKC", self.text(column)).replace("\N{MINUS SIGN}", "-")
        if grouped := re.fullmatch(GROUPED, text):
            text = text.replace(grouped["space"] or grouped["mark"], "")
            return float(text.replace(",", "."))
        separator = r"\." if self.decimal_commas else ","
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}{separator}\d{{3}}", text):
            raise self.error(f"{column} is {text!r}, which may be thousands; write it plainly")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}, which is not a number")
        return value


def read_table(
    path: Path, layouts: Sequence[Sequence[str]], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names every column of one of the `layouts`.

    Column names are matched whatever their case, spacing and order, and through `aliases`.
    """
    text = read_text(path)
    spelling = {_bare(name): name for layout in layouts for name in layout} | dict(aliases or {})
    try:
        for separator in SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for cells in islice(reader, HEADER_WITHIN_ROWS):
                header = [spelling.get(_bare(cell), "") for cell in cells]
                if any(set(layout) <= set(header) for layout in layouts):
                    lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
                    return _rows(path, header, [line for line in lines if any(line[1])])
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}") from error
    wanted = "; or ".join(", ".join(layout) for layout in layouts)
    raise InputError(f"{path}: no header row names the columns {wanted}")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: past the limit of {MOST_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def _rows(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path}: more than one column means {', '.join(sorted(twice))}")
    if not lines:
        raise InputError(f"{path}: there are no rows under the header")
    cells = (cell for _, row in lines for cell in row)
    decimal_commas = any(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})|-?0,\d+", cell) for cell in cells)
    rows = []
    for number, row in lines:
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {number}: it has more cells than the header")
        padded = row + [""] * len(header)
        rows.append(
            Row(f"{path}, line {number}", dict(zip(header, padded, strict=False)), decimal_commas)
        )
    return rows


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
