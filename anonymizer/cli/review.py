"""`anonymize --review`: analyse, serve the page, and wait for the operator."""

import os
import webbrowser
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from threading import Thread
from typing import Any

import typer

from anonymizer.cli.terminal import progress_bar, say
from anonymizer.errors import InterruptedRunError, SettingsError
from anonymizer.review.opening import open_session
from anonymizer.review.session import Session
from anonymizer.run.report import Report

WAIT_S = 0.5


def review_and_render(inputs: Sequence[str], output: str | None, **options: Any) -> Report:
    if not (find_spec("flask") and find_spec("waitress")):
        raise SettingsError('--review needs an extra: pip install ".[review]"')
    is_batch = len(inputs) > 1 or os.path.isdir(inputs[0])
    with progress_bar("files analysed" if is_batch else "frames analysed") as progress:
        session = open_session(inputs, output, say, progress, **options)
    with closing(session):
        for file in session.failures:
            say(f"Failed: {file.error}")
        _attend(session)
        outputs, states = session.outputs, session.outputs.states()
        if {*states.values()} != {"current"}:
            remedy = f"The edits are in {session.plan.path}; run the same command to carry on"
            raise InterruptedRunError(f"{outputs.in_words(states)}. {remedy}")
        if outputs.report is None:  # An earlier run wrote them.
            raise typer.Exit(1 if session.failures else 0)
        return outputs.report


def _attend(session: Session) -> None:
    """Serve the page until the operator leaves, and say whenever what is on disk changes."""
    from anonymizer.review.server import serving

    with serving(session) as address, suppress(SystemExit):
        say(f"Review at {address}")
        say(f"Edits are saved in {session.plan.path}. Press Finish, or Ctrl-C, to leave.")
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
        said, finished = None, False
        while not finished:
            finished = session.finished.wait(WAIT_S)
            if (words := session.outputs.in_words(session.outputs.states())) != said:
                say(said := words)
