"""The command as a process: its messages, pipes, live sources and failures."""

import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from typer.testing import CliRunner

from anonymizer import anonymize, anonymize_frames
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.cli.command import app
from anonymizer.errors import InputError
from tests import scenes


def test_the_main_job(clip, start):
    process = start(clip, "--cost-ratio", 3)
    output, summary = process.communicate()
    assert (process.returncode, output) == (0, b"")
    assert b"in_anonymized.mp4: 8 frames, 1 person covered" in summary
    scenes.assert_walk_hidden(clip.with_name("in_anonymized.mp4"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *((["--cost-ratio", ratio], "cost_ratio") for ratio in ("0", "-3", "0.5", "nan", "inf")),
        *((["--mask-scale", scale], "mask_scale") for scale in ("0.9", "11", "nan")),
        *((["--keep", point], "X,Y@SECONDS") for point in ("56", "56;70@0", "56,70@soon", "")),
        (["--keep", "56,70"], "say when"),
        (["--keep", "56,70@9"], "outside"),
        (["--keep", "250,5@0"], "nobody is at"),
        *((["--zone", zone], "X1,Y1,X2,Y2") for zone in ("1,2,3", "1,2,30,40@5", "a,b,c,d")),
        (["--zone", "30,40,1,2"], "top left"),
        (["--zone", "1,2,30,40@5-2"], "ends before"),
        (["--targets", "cats"], "cats"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--color", "pink"], "RRGGBB"),
        (["--calibration", "absent.json"], "absent.json"),
        (["--codec", "nothing"], "no encoder"),
        (["--codec", "libvpx", "--format", "mp4"], "out.mp4"),
        (["--preset", "brisk"], "veryfast"),
        (["-o", "out.xyz"], "one of .mp4"),
        (["-o", "in.mp4", "--overwrite"], "is an input"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(clip, monkeypatch, arguments, cause):
    monkeypatch.chdir(clip.parent)
    result = CliRunner().invoke(app, ["in.mp4", "-o", "out.mp4", *arguments])
    assert result.exit_code == 1
    assert cause in result.stderr
    assert list(clip.parent.iterdir()) == [clip]


def test_an_existing_output_is_replaced_only_on_request(clip):
    (output := clip.with_name("out.mp4")).write_text("earlier work")
    assert CliRunner().invoke(app, [str(clip), "-o", str(output)]).exit_code == 1
    assert output.read_text() == "earlier work"
    assert CliRunner().invoke(app, [str(clip), "-o", str(output), "--overwrite"]).exit_code == 0
    scenes.assert_walk_hidden(output)


def test_a_run_loads_no_library_that_only_the_lab_needs(clip):
    script = (
        "import anonymizer, sys; anonymizer.anonymize(sys.argv[1], detectors='classic');"
        "print({'sklearn', 'matplotlib', 'torch', 'scipy', 'calibration'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, clip]) == b"set()\n"


@pytest.mark.parametrize("container", ["matroska", "mpegts", "mp4"])
def test_pipes(tmp_path, start, container):
    source = scenes.write_video(tmp_path / "in.mkv", audio=["aac"])
    output, _ = start("-", "-o", "-", "--format", container).communicate(source.read_bytes())
    (tmp_path / "out").write_bytes(output)
    scenes.assert_walk_hidden(tmp_path / "out")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_even_while_the_input_is_stalled(tmp_path, start, stop):
    data = scenes.write_video(tmp_path / "in.mkv", scenes.walk(40)).read_bytes()
    process = start("-", "-o", tmp_path / "out/out.mp4")
    process.stdin.write(data[:-2000])
    process.stdin.flush()
    scenes.wait_for(lambda: list(tmp_path.glob("out/*")))
    process.send_signal(stop)
    assert process.wait(timeout=30) == 128 + stop
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("source", ["clip", "portrait"])
def test_a_full_disk_leaves_nothing(request, start, source):
    path = request.getfixturevalue(source)
    process = start(
        path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
    )
    _, message = process.communicate()
    assert process.returncode == 1
    assert b"cannot be written" in message
    assert list(path.parent.iterdir()) == [path]


def test_a_workers_exception_reaches_the_caller_and_ends_every_thread(tmp_path, monkeypatch):
    source = scenes.write_video(tmp_path / "in.mp4", scenes.walk(60))
    detect, frames = Ensemble.lead, iter(range(10, -1, -1))
    monkeypatch.setattr(Ensemble, "lead", lambda *args: (1 / next(frames), detect(*args))[1])
    threads = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        anonymize(source)
    assert list(tmp_path.iterdir()) == [source]
    assert set(threading.enumerate()) <= threads


@pytest.fixture
def camera(tmp_path):
    """The address of a stream that plays in real time on loopback, and then goes quiet."""
    data = scenes.write_video(
        tmp_path / "live.ts", scenes.walk(100), options={"g": "5"}
    ).read_bytes()
    done = threading.Event()

    def play(server):
        with suppress(OSError), server.accept()[0] as client:
            for piece in np.array_split(np.frombuffer(data, np.uint8), 100):
                client.sendall(piece)
                time.sleep(0.04)
            played.set()
            done.wait(60)

    played = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as background:
        server.settimeout(60)
        background.submit(play, server)
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", played
        done.set()


def test_ctrl_c_finishes_a_live_recording(tmp_path, start, camera):
    address, played = camera
    process = start(address, "-o", tmp_path / "out.mp4")
    assert played.wait(60)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == 0
    pictures = scenes.read_video(tmp_path / "out.mp4")
    assert len(pictures) > 20
    assert all(scenes.detail(rgb, (71, 70), side=40) < 1.5 for rgb in pictures)


def test_a_slow_machine_drops_live_frames_and_covers_all_that_it_writes(
    tmp_path, camera, monkeypatch
):
    (address, played), detect = camera, Ensemble.lead
    monkeypatch.setattr(Ensemble, "lead", lambda *args: time.sleep(0.3) or detect(*args))
    report = anonymize(address, tmp_path / "out.mkv", stop=played, workers=1).files[0]
    assert report.dropped_frames > 10
    assert "dropped" in report.warnings[-1]
    pictures = scenes.read_video(tmp_path / "out.mkv")
    assert len(pictures) == report.frames
    assert all(scenes.detail(rgb, (71, 70), side=40) < 1.5 for rgb in pictures)


def test_arrays_come_back_covered_and_the_originals_untouched():
    frames = scenes.walk()
    results = list(anonymize_frames(iter(frames)))
    assert [scenes.is_hidden(rgb, scenes.nose_at(n)) for n, rgb in enumerate(results)] == [True] * 8
    np.testing.assert_array_equal(frames, scenes.walk())
    with pytest.raises(InputError, match="frame 0: expected uint8"):
        list(anonymize_frames([frames[0] / 255]))
