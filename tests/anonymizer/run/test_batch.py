import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from threading import Lock

import pytest

from anonymizer import anonymize
from anonymizer.analysis.detectors.classic import Lbp
from anonymizer.errors import OutputError
from tests import scenes
from tests.anonymizer.run.folders import CRASHES, FRAGILE, WAITS, copies, files_in, photo, statuses


def test_a_tree_is_mirrored_past_a_bad_file_and_resumed(tmp_path, clip, portrait):
    folder = tmp_path / "card"
    copies(clip, folder, "a/clip.mp4", "b/c/clip.MP4", "old.wmv")
    (folder / "broken.mp4").write_text("?")
    (folder / "notes.txt").write_text("private")
    report = anonymize(folder, folder / "out", report=tmp_path / "report.json")
    assert files_in(folder / "out") == ["a/clip.mp4", "b/c/clip.MP4", "old.wmv.mp4"]
    assert ["broken.mp4" in file.error for file in report.failures] == [True]
    saved = json.loads((tmp_path / "report.json").read_text())
    assert saved["not_media"] == [str(folder / "notes.txt")]
    assert sorted(file["frames"] for file in saved["files"]) == [0, 8, 8, 8]
    scenes.assert_walk_hidden(folder / "out/b/c/clip.MP4")

    copies(portrait, folder, "new.png")
    again = anonymize(folder, folder / "out")
    assert [file.input for file in again.files if file.status == "done"] == [
        str(folder / "new.png")
    ]


def test_equal_names_are_kept_apart(tmp_path, portrait):
    sources = copies(
        portrait, tmp_path, "a/x/p.png", "b/x/P.png", "b/x/q.png", "c/day/p.png", "d/day/p.png"
    )
    anonymize([*sources[:3], tmp_path / "c/day", tmp_path / "d/day"], tmp_path / "out")
    assert files_in(tmp_path / "out") == [
        "a/x/p.png",
        "b/x/P.png",
        "c/day/p.png",
        "d/day/p.png",
        "q.png",
    ]


def test_outputs_go_beside_their_inputs_by_default(tmp_path, portrait):
    copies(portrait, tmp_path, "trip/p.png")
    anonymize([portrait, tmp_path / "trip"])
    anonymize([portrait, tmp_path / "in_anonymized.png"])
    assert files_in(tmp_path) == [
        ".trip_anonymized.anonymizer-record",
        "in.png",
        "in_anonymized.png",
        "trip/p.png",
        "trip_anonymized/p.png",
    ]


def test_an_input_is_never_an_output(tmp_path, portrait):
    before = portrait.read_bytes()
    (tmp_path / "hard.png").hardlink_to(portrait)
    (tmp_path / "soft.png").symlink_to(portrait)
    for source, target in [
        (portrait, tmp_path / "hard.png"),
        (portrait, tmp_path / "soft.png"),
        (tmp_path, tmp_path),
    ]:
        with pytest.raises(OutputError, match="is an input"):
            anonymize(source, target, overwrite=True)
    with pytest.raises(OutputError, match="is an input"):
        anonymize(portrait, tmp_path / "out.png", report=portrait)
    assert portrait.read_bytes() == before


SCRIPT = """
import os, signal, sys
import anonymizer
from anonymizer.analysis.detectors.classic import Lbp

print("began")

class Own:
    name, settings = "lbp", Lbp().settings

    def detect(self, picture, earlier):
        if picture.width == 250:
            os.kill(os.getpid(), signal.SIGSEGV)
        return Lbp().detect(picture, earlier)

report = anonymizer.anonymize(*sys.argv[1:], detectors=[Own(), "haar", "hog"], workers=1)
print(*(file.status for file in report.files))
print(report.failures[0].error)
"""


def test_a_native_crash_costs_one_file_even_in_a_bare_script_with_its_own_detector(tmp_path):
    for name, width in {"a.png": 256, "b.png": CRASHES, "c.png": 256}.items():
        photo(tmp_path / "in" / name, width=width)
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "in", tmp_path / "out"]
    *lines, error = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert lines == ["began", "done failed done"]
    assert error.startswith(f"{tmp_path / 'in/b.png'}: the process that was working on it crashed")
    assert files_in(tmp_path / "out") == ["a.png", "c.png"]


def test_a_detector_that_cannot_leave_this_process_is_run_in_it(tmp_path):
    detector = Lbp()
    detector.lock = Lock()
    photo(tmp_path / "in/a.png")
    report = anonymize(tmp_path / "in", tmp_path / "out", detectors=[detector, "haar", "hog"])
    assert (statuses(report), report.faces) == ({"a.png": "done"}, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_worker_of_the_command_costs_one_file_and_leaves_nothing(tmp_path, start):
    scenes.write_video(tmp_path / "in/a.mp4", scenes.walk(640))
    photo(tmp_path / "in/b.png")
    process = start(tmp_path / "in", "-o", tmp_path / "out", "--workers", 1)
    scenes.wait_for(lambda: any((tmp_path / "out").glob(".*.partial")))
    listings = Path(f"/proc/{process.pid}/task").glob("*/children")
    (worker,) = (pid for listing in listings for pid in listing.read_text().split())
    os.kill(int(worker), signal.SIGKILL)
    assert b"a.mp4: the process that was working on it crashed" in process.communicate()[1]
    assert (process.returncode, files_in(tmp_path / "out")) == (1, ["b.png"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_takes_its_workers_along_and_is_resumed(tmp_path, start, signs, number):
    photo(tmp_path / "in/a.png")
    photo(tmp_path / "in/b.png", width=WAITS)
    process = start(tmp_path / "in", "-o", tmp_path / "out", "--workers", 1, "--detectors", FRAGILE)
    scenes.wait_for(lambda: any(signs.glob("waiting-*")) and (tmp_path / "out/a.png").exists())
    process.send_signal(number)
    # Workers share its standard error, so this ends only once they have.
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert files_in(tmp_path / "out") == ["a.png"]
    (signs / "go").touch()
    report = anonymize(tmp_path / "in", tmp_path / "out", detectors=FRAGILE)
    assert statuses(report) == {"a.png": "skipped", "b.png": "done"}


def test_two_runs_into_one_folder_both_succeed(tmp_path, start):
    names = [f"{number:02}.png" for number in range(20)]
    copies(photo(tmp_path / "one.png"), tmp_path / "in", *names)
    runs = [start(tmp_path / "in", "-o", tmp_path / "out", "--workers", 1) for _ in range(2)]
    assert [(b"Failed" in run.communicate()[1], run.returncode) for run in runs] == [(False, 0)] * 2
    assert files_in(tmp_path / "out") == names
    assert set(statuses(anonymize(tmp_path / "in", tmp_path / "out")).values()) == {"skipped"}
