"""The few lines that the command prints when it is done."""

from collections import Counter
from collections.abc import Iterator

from anonymizer.media.formats import STANDARD_STREAM
from anonymizer.run.report import FileReport, Report

LISTED = 5
NOTEWORTHY_PRIORITY = 0.15


def summarise(report: Report) -> Iterator[str]:
    done = [file for file in report.files if file.status == "done"]
    alone = len(report.files) == 1
    if done:
        what = done[0].output if alone else _count(len(done), "file")
        what = "standard output" if what == STANDARD_STREAM else what
        counts = f"{_count(report.frames, 'frame')}, {_count(report.faces, 'face')} covered"
        device = f" on {done[0].device}" if done[0].device else ""
        yield f"Wrote {what}: {counts}, in {report.seconds:.1f} s{device}"
    if alone and done:
        yield f"  Kept: {', '.join(done[0].kept)}"
    if removed := Counter(part.partition(" (")[0] for file in done for part in file.removed):
        yield f"  Removed: {', '.join(done[0].removed if alone else removed)}"
    yield from _doubts(done, alone=alone)
    for file in done:
        yield from (f"Warning: {file.input}: {warning}" for warning in dict.fromkeys(file.warnings))
    if skipped := sum(file.status == "skipped" for file in report.files):
        yield f"Skipped {_count(skipped, 'file')} whose output exists; --overwrite redoes them"
    if report.not_media:
        yield f"Not videos or photos, so not copied ({len(report.not_media)}):"
        yield from (f"  {path}" for path in report.not_media[: 4 * LISTED])
        if len(report.not_media) > 4 * LISTED:
            yield "  ... --report lists them all"
    yield from (f"Failed: {file.error}" for file in report.failures)


def _doubts(files: list[FileReport], *, alone: bool) -> Iterator[str]:
    doubts = [(d, file) for file in files for d in file.doubts if d.priority >= NOTEWORTHY_PRIORITY]
    doubts.sort(key=lambda pair: -pair[0].priority)
    if doubts:
        yield "  Worth a look (--review shows them):"
    for doubt, file in doubts[:LISTED]:
        left, top, right, bottom = doubt.mask
        words = [] if alone else [file.input]
        words += [f"{_clock(doubt.start_s)}-{_clock(doubt.end_s)}"] * (file.frames > 1)
        place = f"at x {max(left + right, 0) // 2}, y {max(top + bottom, 0) // 2}"
        yield "    " + " ".join([*words, doubt.kind, place])


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
