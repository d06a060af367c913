import os
import subprocess
import sys

import pytest

from anonymizer.core.atomic import clear_abandoned, recording, write_whole, writing
from anonymizer.errors import OutputError

KILLED_WRITER = """
import os, pathlib, sys
from anonymizer.core.atomic import writing
with writing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    os._exit(1)
"""


@pytest.mark.parametrize("overwrite", [True, False])
def test_two_writers_never_publish_each_others_unfinished_file(tmp_path, overwrite):
    target = tmp_path / "out.mp4"
    first, second = (writing(target, overwrite=overwrite) for _ in range(2))
    first.__enter__().write_text("first")
    unfinished = second.__enter__()
    clear_abandoned([target])
    first.__exit__(None, None, None)
    assert target.read_text() == "first"
    unfinished.write_text("second")
    if overwrite:
        second.__exit__(None, None, None)
    else:
        with pytest.raises(OutputError, match="already exists"):
            second.__exit__(None, None, None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["second" if overwrite else "first"]


def test_what_a_killed_writer_left_is_cleared_by_the_next(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "out"])
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    write_whole(tmp_path / "out", b"whole")
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("recorded", ["", "so far"])
def test_a_failed_recording_is_kept_unless_it_is_empty(tmp_path, recorded):
    def record():
        with recording(tmp_path / "out") as path:
            path.write_text(recorded)
            raise OSError(28, "No space left on device")

    with pytest.raises(OutputError, match="No space"):
        record()
    assert [path.read_text() for path in tmp_path.iterdir()] == [recorded] * bool(recorded)


def test_the_bytes_reach_the_disk_before_the_name_does(tmp_path, monkeypatch):
    target, seen = tmp_path / "out", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((os.fstat(fd).st_size, target.exists()))
    )
    write_whole(target, b"whole")
    assert seen == [(5, False)]


def test_a_drive_without_hard_links_is_written_but_not_overwritten(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    write_whole(tmp_path / "out", b"first", overwrite=False)
    with pytest.raises(OutputError, match="already exists"):
        write_whole(tmp_path / "out", b"second", overwrite=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]
