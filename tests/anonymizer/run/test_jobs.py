import os
import shutil
from pathlib import Path

import pytest

from anonymizer.errors import OutputError
from anonymizer.run.jobs import list_jobs
from tests import player


def listed(folder):
    work = list_jobs([folder], folder.with_name("out"))
    names = {job.name: job.target.relative_to(job.folder).as_posix() for job in work.jobs}
    return names, sorted(path.name for path in work.not_media)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_content_decides_what_is_media_and_what_its_output_is_called(folder, clip, portrait):
    for name in ("a.HEIC", "b.insv", "c"):
        shutil.copy(clip, folder / name)
    for name in ("d.mp4", "e.dat", "f.jpg"):
        shutil.copy(portrait, folder / name)
    player.ffmpeg("-i", clip, "-an -f vob", folder / "g.ps", "-vn", folder / "song.m4a")
    (folder / "page.ps").write_text("%!PS")
    (folder / "raw.nef").write_bytes(b"II*\0" + bytes(99))
    (folder / "._f.jpg").write_bytes(b"\0\5\x16\7")
    (folder / "damaged.mov").write_text("?")
    added = {"a.HEIC": ".mp4", "b.insv": ".mp4", "c": ".mp4", "d.mp4": ".png", "e.dat": ".png"}
    added |= {"f.jpg": "", "g.ps": ".mp4", "damaged.mov": ""}
    names, others = listed(folder)
    assert names == {name: name + ending for name, ending in added.items()}
    assert others == ["._f.jpg", "page.ps", "raw.nef", "song.m4a"]
    assert list_jobs([folder / "a.HEIC"], None).jobs[0].target.name == "a_anonymized.mp4"


def test_files_that_want_one_name_each_get_their_own(folder, clip):
    (folder / "b.wmv.mp4").mkdir()
    for name in ("a.wmv", "a.wmv.mp4", "b.wmv", "b.wmv.mp4/c.mp4"):
        shutil.copy(clip, folder / name)
    names, _ = listed(folder)
    assert list(names.values()) == ["a.wmv.2.mp4", "a.wmv.mp4", "b.wmv.2.mp4", "b.wmv.mp4/c.mp4"]
    beside = list_jobs([folder / "a.wmv", shutil.copy(clip, folder / "a.mp4")], None).jobs
    assert [job.target.name for job in beside] == ["a_anonymized.2.mp4", "a_anonymized.mp4"]


def test_pipes_and_links_that_lead_nowhere_cost_only_themselves(folder, portrait):
    shutil.copy(portrait, folder / "good.png")
    os.mkfifo(folder / "feed.mp4")
    (folder / "loop").symlink_to("loop")
    (folder / "up").symlink_to("..")
    (folder / "lost.jpg").symlink_to("nowhere")
    names, others = listed(folder)
    assert (list(names), others) == (["good.png", "lost.jpg"], ["feed.mp4", "loop", "up"])


def test_an_unreadable_folder_is_one_job_among_the_others(folder, portrait, monkeypatch):
    (folder / "shut").mkdir()
    shutil.copy(portrait, folder / "good.png")

    def scandir(path, real=os.scandir):  # Permissions do not stop root, who may run the tests.
        if Path(path).name == "shut":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert list(listed(folder)[0]) == ["good.png", "shut"]


def test_files_are_told_apart_on_a_drive_that_numbers_them_all_zero(portrait, monkeypatch):
    def stat(path, real=Path.stat, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    other = shutil.copy(portrait, portrait.with_name("old.png"))
    monkeypatch.setattr(Path, "stat", stat)
    list_jobs([portrait], other).require_apart()
    with pytest.raises(OutputError, match="is an input"):
        list_jobs([portrait], portrait).require_apart()
