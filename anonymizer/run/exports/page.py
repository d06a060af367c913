"""The report as one page to file: it holds no picture and no script, and loads nothing."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from anonymizer.core.wording import clock, counted, middle, printable
from anonymizer.run.report import Report

TEMPLATE = Path(__file__).with_name("page.html")
LISTED_DOUBTS = 10


def as_page(report: Report) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "counted": counted, "middle": middle, "plain": _plain}
    return environment.from_string(TEMPLATE.read_text("utf-8")).render(
        report=report,
        done=[file for file in report.files if file.status != "failed"],
        listed_doubts=LISTED_DOUBTS,
    )


def _printable(value: Any) -> str:
    return value if isinstance(value, Markup) else printable(str(value))


def _plain(setting: Any) -> str:
    if isinstance(setting, bool):
        return "yes" if setting else "no"
    if isinstance(setting, list | tuple):
        return "; ".join(map(str, setting)) or "none"
    return f"{setting:g}" if isinstance(setting, float) else str(setting)
