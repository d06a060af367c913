import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from anonymizer import anonymize
from anonymizer.core import program
from anonymizer.errors import OutputError
from anonymizer.plan.edits import KeepVisible
from anonymizer.plan.storage import Plan
from anonymizer.run import local, record, resuming
from tests.anonymizer.run.folders import files_in, photo, statuses

RECORD = ".out.anonymizer-record"


@pytest.fixture(autouse=True)
def _on_threads(monkeypatch):
    """Where a job runs makes no difference here, and processes are slow to start."""
    monkeypatch.setattr(local.LocalPool, "_orders", None)
    monkeypatch.setattr(local, "can_fork", lambda: False)


@pytest.fixture
def run(tmp_path):
    """Runs the folder again, which has been run once."""

    def again(**options):
        return anonymize(tmp_path / "in", tmp_path / "out", **options)

    photo(tmp_path / "in/a.bmp")
    assert statuses(again()) == {"a.bmp": "done"}
    return again


def replace_unseen(path, content):
    """Neither its size nor its date tells."""
    before = path.stat()
    assert len(content) == before.st_size
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_what_is_up_to_date_is_skipped_unread(tmp_path, run, monkeypatch):
    monkeypatch.setattr(record, "fingerprint", None)
    assert statuses(run(workers=3)) == {"a.bmp": "skipped"}
    assert files_in(tmp_path) == [RECORD, "in/a.bmp", "out/a.bmp"]


def test_a_changed_input_setting_or_program_is_redone(tmp_path, run, monkeypatch):
    replace_unseen(tmp_path / "in/a.bmp", photo(tmp_path / "other.bmp", 9).read_bytes())
    assert statuses(run()) == {"a.bmp": "done"}
    for options in ({"style": "solid"}, {}, {"detectors": "classic"}, {"cost_ratio": 9}, {}):
        assert [run(**options).files[0].status for _ in range(2)] == ["done", "skipped"]
    monkeypatch.setattr(program, "VERSION", "99")
    assert statuses(run()) == {"a.bmp": "done"}


def test_an_edited_plan_is_redone(tmp_path, run):
    run(save_plan=(path := tmp_path / "plan"))
    assert [run(plan=path).files[0].status for _ in range(2)] == ["done", "skipped"]
    with closing(Plan.open(path)) as plan:
        plan.edit(plan.entries()[0].number, put=[KeepVisible(1)])
    assert statuses(run(plan=path)) == {"a.bmp": "done"}


def test_a_file_that_is_not_ours_fails_by_name_and_stays(tmp_path, run):
    original = (tmp_path / "in/a.bmp").read_bytes()
    replace_unseen(tmp_path / "out/a.bmp", original)
    for name in ("b.png", "c.png"):
        photo(tmp_path / "in" / name)
    (tmp_path / "out/b.png").touch()
    report = run()
    assert statuses(report) == {"a.bmp": "failed", "b.png": "failed", "c.png": "done"}
    assert report.files[0].error.startswith(f"{tmp_path / 'out/a.bmp'}: already exists")
    assert (tmp_path / "out/a.bmp").read_bytes() == original
    assert not run(overwrite=True).failures
    assert set(statuses(run()).values()) == {"skipped"}


def test_another_cards_file_of_the_same_name_does_not_replace_the_first(tmp_path, run):
    photo(tmp_path / "second/a.bmp", 9)
    (failed,) = anonymize(tmp_path / "second", tmp_path / "out").failures
    assert f"was made from {tmp_path / 'in/a.bmp'}" in failed.error


def test_a_copy_of_everything_is_still_up_to_date(tmp_path, run, tmp_path_factory):
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
    (file,) = anonymize(copy / "in", copy / "out").files
    assert (file.status, file.input) == ("skipped", str(copy / "in/a.bmp"))


def test_a_run_that_dies_between_noting_and_publishing_leaves_nothing_foreign(run, monkeypatch):
    def die(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(resuming, "publish", die)
        with pytest.raises(KeyboardInterrupt):
            run(style="solid")
    assert statuses(run()) == {"a.bmp": "skipped"}
    assert statuses(run(style="solid")) == {"a.bmp": "done"}


def test_the_report_plan_and_detections_of_a_resumed_run_cover_every_file(tmp_path, run):
    names = {"report": "report.json", "save_plan": "plan", "detections": "faces.csv"}
    sides = {option: tmp_path / name for option, name in names.items()}
    run(**sides)
    photo(tmp_path / "in" / os.fsdecode(b"\xff.png"))
    assert [file.status for file in run(**sides).files] == ["skipped", "done"]
    assert [file.status for file in run(**sides).files] == ["skipped", "skipped"]
    assert [file["faces"] for file in json.loads(sides["report"].read_text())["files"]] == [1, 1]
    assert len(sides["detections"].read_bytes().splitlines()) == 3
    anonymize(tmp_path / "in", tmp_path / "replayed", plan=sides["save_plan"])
    for name in files_in(tmp_path / "in"):
        assert (tmp_path / "replayed" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()

    sides["detections"].write_text("corrected")
    with pytest.raises(OutputError, match=r"faces\.csv: already exists"):
        run(**sides)


def test_a_parent_that_cannot_be_written_does_not_stop_resuming(tmp_path, signs, monkeypatch):
    def touch(path, real=record.Path.touch, **options):  # Permissions do not stop root.
        if path.parent == tmp_path:
            raise PermissionError
        real(path, **options)

    photo(tmp_path / "in/a.png")
    monkeypatch.setattr(record.Path, "touch", touch)
    runs = [anonymize(tmp_path / "in", tmp_path / "out") for _ in range(2)]
    assert [report.files[0].status for report in runs] == ["done", "skipped"]
    assert files_in(tmp_path) == ["in/a.png", "out/a.png"]
    assert len(list(signs.rglob("*.anonymizer-record"))) == 1


def test_with_nowhere_to_keep_a_record_the_files_are_done_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "_can_write", lambda path: False)
    (file,) = anonymize(photo(tmp_path / "in/a.png").parent, tmp_path / "out").files
    assert (file.status, file.warnings) == ("done", [resuming.UNKEPT])


def test_a_record_that_is_newer_or_damaged_is_refused_by_name(tmp_path, run):
    with closing(sqlite3.connect(tmp_path / RECORD)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(OutputError, match=f"{RECORD}: it is version 2"):
        run()
    (tmp_path / RECORD).write_text("damaged " * 99)
    with pytest.raises(OutputError, match=f"{RECORD}: not a valid record"):
        run()
