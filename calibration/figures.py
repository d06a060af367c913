"""Figures that are saved whole, with no window or global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from anonymizer.core.atomic import writing


@contextmanager
def figure(path: Path, columns: int = 1, rows: int = 1, **shared: Any) -> Iterator[list[Any]]:
    """Yield a flat list of axes, and save the figure as a PNG afterwards."""
    size = (5.6, 4.2) if columns == 1 else (3.9 * columns, 3.5 * rows)
    canvas = Figure(figsize=size, dpi=110, layout="constrained")
    axes = list(canvas.subplots(rows, columns, squeeze=False, **shared).flat)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
        one.grid(alpha=0.25)
        one.set_axisbelow(True)
    yield axes
    with writing(path) as partial:
        canvas.savefig(partial, format="png")


def literal(text: str) -> str:
    """A user's text as a label: Matplotlib reads dollars as mathematics."""
    return text.replace("$", r"\$")
