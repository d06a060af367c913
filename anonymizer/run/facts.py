"""What a report says of a run as a whole."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from anonymizer.core import program
from anonymizer.run.models import distinct, miss_rates
from anonymizer.run.report import FileReport, Program, Report
from anonymizer.run.side_files import SideFiles
from anonymizer.settings import Settings


def report_of(
    files: list[FileReport],
    settings: Settings,
    side_files: SideFiles,
    not_media: Sequence[Path],
    seconds: float,
) -> Report:
    done = [file for file in files if file.status != "failed"]
    models = distinct(models for file in done for models in file.models)
    detectors = list(dict.fromkeys(name for one in models for name in one.detectors))
    targets = list(dict.fromkeys(name for file in done for name in file.targets))  # A plan's hold.
    applied = {"detectors": detectors, "targets": targets or settings.target_names}
    is_known = all(file.models for file in done)  # An old plan does not say what made it.
    return Report(
        date=datetime.now().astimezone().isoformat(timespec="seconds"),
        program=Program(program.NAME, program.VERSION),
        settings=settings.as_json() | applied,
        side_files={name: str(path) for name, path in vars(side_files).items() if path},
        models=models,
        miss_rates=miss_rates(models, settings.ratio) if is_known else [],
        still_identifying=list(_still_identifying(done, settings)),
        seconds=round(seconds, 3),
        files=files,
        not_media=[str(path) for path in not_media],
    )


def _still_identifying(files: list[FileReport], settings: Settings) -> Iterator[str]:
    if settings.detect_only:
        yield "Everything: no covered picture was written."
        return
    for target, called in {"faces": "Faces", "plates": "Number plates"}.items():
        if any(target not in file.targets for file in files):
            yield f"{called}, which were not looked for."
    if any(file.left_visible for file in files):
        yield "The faces of the people who were left visible on purpose."
    yield "Anything that the detectors missed, on even one frame."
    yield "Hair, build, gait, clothes, tattoos, companions and surroundings."
    yield "Writing in the picture, such as name badges, signs, papers and screens."
    if settings.audio:
        yield "Voices and what they say, wherever sound was kept."
    if settings.keep_metadata:
        yield "The tags that were kept, which may give the place, time, device and owner."
    elif settings.keep_gps:
        yield "The position, heading and time, wherever they were kept."
    yield "The names of the files, and the originals, which are unchanged."
