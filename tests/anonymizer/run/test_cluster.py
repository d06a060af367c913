from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from distributed import Client

from anonymizer import anonymize
from anonymizer.errors import InterruptedRunError, SettingsError
from anonymizer.run import cluster as clustering
from tests import scenes
from tests.anonymizer.run.folders import FRAGILE, WAITS, copies, files_in, photo, statuses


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


def test_detectors_are_loaded_once_a_worker_and_never_by_the_client(tmp_path, cluster, signs):
    address, workers = cluster
    copies(photo(tmp_path / "one.png"), tmp_path / "in", *(f"{n}.png" for n in range(6)))
    for status in ("done", "skipped"):
        report = anonymize(tmp_path / "in", tmp_path / "out", cluster=address, detectors=FRAGILE)
        assert set(statuses(report).values()) == {status}
        if status == "done":
            loads = {path.name: path.read_text() for path in signs.glob("loaded-*")}
            assert loads.items() <= {f"loaded-{worker.pid}": "x" for worker in workers}.items()
            assert loads


def test_nothing_is_published_after_a_stop_or_awaited_from_no_worker(
    tmp_path, cluster, signs, monkeypatch
):
    address, workers = cluster
    photo(tmp_path / "in/a.png", width=WAITS)
    stop, folders = Event(), (tmp_path / "in", tmp_path / "out")
    with ThreadPoolExecutor() as background:
        run = background.submit(anonymize, *folders, cluster=address, detectors=FRAGILE, stop=stop)
        scenes.wait_for(lambda: any(signs.glob("waiting-*")) or run.done())
        stop.set()
        with pytest.raises(InterruptedRunError):
            run.result()
    (signs / "go").touch()
    with Client(address) as client:  # Each worker's one thread is free once it has done this.
        client.gather([client.submit(int, workers=one, pure=False) for one in client.nthreads()])
    assert files_in(tmp_path / "out") == []

    (signs / "go").unlink()
    next(signs.glob("waiting-*")).unlink()
    monkeypatch.setattr(clustering, "NO_WORKER_TIMEOUT_S", 1)
    with ThreadPoolExecutor() as background:
        run = background.submit(anonymize, *folders, cluster=address, detectors=FRAGILE)
        scenes.wait_for(lambda: any(signs.glob("waiting-*")) or run.done())
        for worker in workers:
            worker.kill()
        with pytest.raises(SettingsError, match="no workers"):
            run.result(timeout=60)
