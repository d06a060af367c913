"""What both commands share: progress bars, and turning failures and signals into exits."""

import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import typer
from typer.core import TyperCommand

from anonymizer.core.wording import printable
from anonymizer.errors import AnonymizerError

SIGNAL_EXIT_BASE = 128
HELP_COLUMN = 22


class _Stopped(SystemExit):
    """A signal asked the command to end."""


class GroupedCommand(TyperCommand):
    """Lists options under the headings that they name, without waiting for Rich to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict[str, list[tuple[str, str]]](list)
        for option in self.get_params(ctx):
            if record := option.get_help_record(ctx):
                # A switch's opposite and an argument's type are left out.
                names = record[0].partition(" / ")[0].partition(" <")[0]
                meaning = record[1]
                groups[getattr(option, "rich_help_panel", None) or "Other"].append((names, meaning))
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=HELP_COLUMN)


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def say(line: str) -> None:
    """Print to standard error, which leaves standard output free for video."""
    print(printable(line), file=sys.stderr)


@contextmanager
def plain_failures(
    on_signal: Callable[[], None] | None = None, if_stopped: str = "Stopped."
) -> Iterator[None]:
    """The first signal calls `on_signal` if there is one; any other unwinds the stack and exits."""

    def handle(number: int, _: object) -> None:
        nonlocal on_signal
        if on_signal is None:
            raise _Stopped(SIGNAL_EXIT_BASE + number)
        on_signal()
        on_signal = None

    stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM") if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        stops.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, handle) for number in stops}
    try:
        yield
    except _Stopped:
        say(if_stopped)
        raise
    except AnonymizerError as error:
        say(f"Error: {error}")
        raise typer.Exit(1) from None
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Shown only on a terminal."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Only a process with one thread can fork its workers.
    tqdm.set_lock(RLock())  # Its own lock would start a process to track it.
    with tqdm(unit=f" {unit}", disable=None, leave=False, dynamic_ncols=True) as bar:

        def advance(done: int, total: int | None) -> None:
            bar.total = total and max(total, done)
            bar.update(done - bar.n)

        yield advance
