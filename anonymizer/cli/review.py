"""`anonymize --review`: analyse, serve the page, and wait for the operator."""

import logging
import secrets
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

from anonymizer.analysis.finder import FaceFinder
from anonymizer.api import Run, require_files
from anonymizer.cli.terminal import progress_bar, say
from anonymizer.core.atomic import require_absent
from anonymizer.errors import AnonymizerError, InputError, InterruptedRunError, SettingsError
from anonymizer.media.frames import open_frames
from anonymizer.plan.storage import FilePlan, Plan, Recorder
from anonymizer.review.session import Session
from anonymizer.run.batch import cores_for
from anonymizer.run.jobs import Job, list_jobs
from anonymizer.run.report import Report
from anonymizer.settings import DEFAULT_COST_RATIO, Settings

SERVER_THREADS = 6
NEVER_SPOOL_BYTES = 1 << 30  # Waitress writes larger responses to a temporary file.
WAIT_S = 0.2


def review_and_render(inputs: Sequence[str], output: str | None, **options: Any) -> Report:
    try:
        import flask  # noqa: F401
        import waitress  # noqa: F401
    except ImportError as error:
        raise SettingsError('--review needs an extra: pip install ".[review]"') from error
    session, plan_path = open_session(inputs, output, **options)
    with serving(session) as address, suppress(SystemExit):
        say(f"Review at {address}")
        say(f"Edits are saved in {plan_path}. Press Finish on the page, or Ctrl-C, to leave.")
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
        while not session.finished.wait(WAIT_S):
            pass
    if session.report is None:
        raise InterruptedRunError(f"the latest edits were not rendered; {plan_path} holds them")
    return session.report


def open_session(
    inputs: Sequence[str],
    output: str | None,
    *,
    plan: Path | None = None,
    save_plan: Path | None = None,
    report: Path | None = None,
    **options: Any,
) -> tuple[Session, Path]:
    """Analyse whatever the plan does not yet hold. A plan left by an earlier review is resumed."""
    settings, work = Settings(**options), list_jobs(inputs, output)
    require_files(work)
    if not isinstance(work.jobs[0].target, Path):
        raise SettingsError("--review writes files, not standard output")
    beside = Path(output).resolve() if output and work.is_batch else work.jobs[0].target
    plan_path = save_plan or plan or beside.with_name(f"{beside.name}.plan.json")
    work.require_apart(plan_path, report, settings.calibration)
    resuming = plan is not None or plan_path.exists()
    whole = Plan.load(plan or plan_path) if resuming else Plan(DEFAULT_COST_RATIO, [])
    whole.cost_ratio = settings.cost_ratio or whole.cost_ratio
    for job in [] if settings.overwrite else work.jobs:
        require_absent(Path(job.target))

    files, finder = [], None
    for job in work.jobs:
        try:
            found = whole.find(Path(job.source), job.name)
            if found is None and plan and not work.is_batch:
                raise InputError(f"{job.source}: the plan was made for another file")
            if found is None:
                finder = finder or FaceFinder.load(settings)
                whole.add(found := _analyse(job, finder, settings))
            files.append((Path(job.source), found))
        except AnonymizerError as error:
            if not work.is_batch or not isinstance(error, InputError):
                raise
            say(f"Failed: {error}")
    if not files:
        raise InputError("none of the inputs can be read")
    whole.save(plan_path)
    # From here on the outputs are this review's own, and each render replaces the last.
    run = Run(work, replace(settings, cost_ratio=None, overwrite=True), whole, save_report=report)
    return Session(run, whole, plan_path, files), plan_path


def _analyse(job: Job, finder: FaceFinder, settings: Settings) -> FilePlan:
    frames, recorder = open_frames(Path(job.source), salvage=settings.salvage), Recorder()
    with progress_bar("frames analysed") as progress:
        for done, (frame, faces) in enumerate(finder.find(frames, cores_for(settings)), 1):
            recorder.step(faces, frame.time_s, frame.size)
            progress(done, None)
    return recorder.finish(job.name, Path(job.source))


@contextmanager
def serving(session: Session) -> Iterator[str]:
    """Serve the page on a free loopback port, and yield its secret address."""
    from waitress.server import create_server

    from anonymizer.review.server import create_app

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    token = secrets.token_urlsafe(24)
    server: Any = create_server(
        create_app(session, token),
        host="127.0.0.1",
        port=0,
        threads=SERVER_THREADS,
        outbuf_overflow=NEVER_SPOOL_BYTES,
    )
    Thread(target=server.run, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.effective_port}/{token}/"
    finally:
        session.close()
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(server.close)  # Sockets must be closed on the server's thread.
