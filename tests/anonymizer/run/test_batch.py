import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client

from anonymizer import anonymize
from anonymizer.errors import OutputError
from tests import scenes


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def copies(source, folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return [folder / name for name in names]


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


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and its two worker processes, all on loopback."""
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def dask(*arguments):
            shared = ["--host", "127.0.0.1", "--scheduler-file", contact, "--no-dashboard"]
            shared += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *arguments, *shared])
            )
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=contact, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_every_output_arrives_once_and_whole_though_a_worker_is_killed(tmp_path, cluster):
    address, workers = cluster
    names, out = ["a.mp4", "b.mp4", "c.mp4"], tmp_path / "out"
    copies(scenes.write_video(tmp_path / "long.mp4", scenes.walk(320)), tmp_path / "in", *names)
    with ThreadPoolExecutor() as background:
        run = background.submit(anonymize, tmp_path / "in", out, cluster=address)
        scenes.wait_for(lambda: len(list(out.glob(".*.partial"))) == 2 or run.done())
        assert not run.done()
        workers[0].kill()
        report = run.result(timeout=120)
    assert [file.status for file in report.files] == ["done"] * 3
    assert files_in(out) == names
    for name in names:
        scenes.assert_walk_hidden(out / name, frames=320)
