"""What both commands share: progress bars, and turning failures and signals into exits."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from anonymizer.errors import AnonymizerError

SIGNAL_EXIT_BASE = 128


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
    # A file's name must not be able to send commands to the terminal.
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=sys.stderr)


@contextmanager
def plain_failures(on_signal: Callable[[], None] | None = None) -> Iterator[None]:
    """The first signal calls `on_signal` if there is one; any other unwinds the stack and exits."""

    def handle(number: int, _: object) -> None:
        nonlocal on_signal
        if on_signal is None:
            say("Stopped. Nothing unfinished was left behind.")
            raise SystemExit(SIGNAL_EXIT_BASE + number)
        on_signal()
        on_signal = None

    stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM") if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        stops.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, handle) for number in stops}
    try:
        yield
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

    with tqdm(unit=f" {unit}", disable=None, leave=False, dynamic_ncols=True) as bar:

        def advance(done: int, total: int | None) -> None:
            bar.total = total and max(total, done)
            bar.update(done - bar.n)

        yield advance
