"""The few lines that the command prints when it is done."""

from collections import Counter
from collections.abc import Iterator

from anonymizer.core.wording import clock, counted, middle
from anonymizer.media.formats import STANDARD_STREAM
from anonymizer.run.report import FileReport, Report

LISTED_DOUBTS, LISTED_FILES = 5, 20
NOTEWORTHY_PRIORITY = 0.15
SIDE_FILES = {"detections": "detections", "matte": "matte", "save_plan": "plan", "report": "report"}


def summarise(report: Report) -> Iterator[str]:
    done = [file for file in report.files if file.status == "done"]
    alone = len(report.files) == 1
    if done:
        yield _headline(done, report.seconds, alone=alone)
    if visible := sum(len(file.left_visible) for file in done):
        yield f"  Left visible: {counted(visible, 'person', 'people')}"
    if alone and done and done[0].kept:
        yield f"  Kept: {', '.join(done[0].kept)}"
    if removed := Counter(part.partition(" (")[0] for file in done for part in file.removed):
        yield f"  Removed: {', '.join(done[0].removed if alone else removed)}"
    yield from _doubts(done, alone=alone)
    for file in done:
        yield from (f"Warning: {file.input}: {warning}" for warning in dict.fromkeys(file.warnings))
    if skipped := sum(file.status == "skipped" for file in report.files):
        yield f"Skipped {counted(skipped, 'up-to-date file')}; --overwrite redoes them"
    yield from _side_files(report)
    if report.not_media:
        yield f"Not videos or photos, so not copied ({len(report.not_media)}):"
        yield from (f"  {path}" for path in report.not_media[:LISTED_FILES])
        if len(report.not_media) > LISTED_FILES:
            yield "  ... --report lists them all"
    yield from (f"Failed: {file.error}" for file in report.failures)


def _headline(done: list[FileReport], seconds: float, *, alone: bool) -> str:
    first = done[0]
    name = "standard output" if first.output == STANDARD_STREAM else first.output or first.input
    what = name if alone else counted(len(done), "file")
    frames = counted(sum(file.frames for file in done), "frame")
    devices = " and ".join(dict.fromkeys(file.device for file in done if file.device))
    took = f"in {seconds:.1f} s on {devices}" if devices else f"in {seconds:.1f} s"
    if first.output:
        return f"Wrote {what}: {frames}, {_found(done, 'covered')}, {took}"
    return f"Examined {what}: {frames}, {_found(done, 'found')}, {took}. Nothing was covered"


def _found(done: list[FileReport], verb: str) -> str:
    """Only what was looked for is counted, so that a zero never means "not examined"."""
    targets = {target for file in done for target in file.targets}
    parts = []
    if "faces" in targets:
        parts.append(counted(sum(file.people for file in done), "person", "people"))
    if "plates" in targets:
        parts.append(counted(sum(file.plates for file in done), "plate"))
    if unsure := sum(file.unsure for file in done):
        parts.append(counted(unsure, "unsure spot"))
    tracks = sum(file.faces for file in done)
    listing = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    if tracks > sum(file.people for file in done):
        return f"{listing} {verb} ({counted(tracks, 'face track')})"
    return f"{listing} {verb}"


def _side_files(report: Report) -> Iterator[str]:
    names = [name for name in SIDE_FILES if name in report.side_files]
    if not any(file.matte and file.status == "done" for file in report.files):
        names = [name for name in names if name != "matte"]
    if len(report.failures) == len(report.files):
        names = [name for name in names if name == "report"]
    yield from (f"Wrote the {SIDE_FILES[name]}: {report.side_files[name]}" for name in names)


def _doubts(files: list[FileReport], *, alone: bool) -> Iterator[str]:
    doubts = [(d, file) for file in files for d in file.doubts if d.priority >= NOTEWORTHY_PRIORITY]
    doubts.sort(key=lambda pair: -pair[0].priority)
    if doubts:
        yield "  Worth a look (--review shows them):"
    for doubt, file in doubts[:LISTED_DOUBTS]:
        words = [] if alone else [file.input]
        if file.frames > 1:
            words.append(f"{clock(doubt.start_s)}-{clock(doubt.end_s)}")
        words.append(doubt.kind if doubt.target == "face" else f"{doubt.kind} ({doubt.target})")
        yield "    " + " ".join([*words, "at", middle(doubt.mask)])
