"""Sources that cannot be read twice. Every server here is the test's own, on loopback."""

import resource
import socket
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
import numpy as np
import pytest

from anonymizer.errors import InputError, OutputError
from anonymizer.media.video import opening, reader
from tests import player, scenes
from tests.anonymizer.media.video.tools import make, tone, transcode

ENDINGS = ["mp4", "mkv", "ts"]


@contextmanager
def serving(answer):
    """Yields the port of a server that hands its first client to `answer`, and then stays quiet."""
    done = threading.Event()

    def serve(server):
        with suppress(OSError), server.accept()[0] as client:
            if answer(client):
                done.wait(60)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        (thread := threading.Thread(target=serve, args=[server])).start()
        try:
            yield server.getsockname()[1]
        finally:
            done.set()
            thread.join()


@pytest.fixture
def broadcast(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LIVE_LAG_S", np.inf)
    source = make(
        tmp_path / "in.ts", "-g 5 -c:a aac", size="160x96", seconds=4, sounds=[tone(500, 4)]
    )
    return source.read_bytes()


def test_a_live_mp4_ends_as_an_ordinary_one(tmp_path, broadcast):
    with serving(lambda client: client.sendall(broadcast)) as port:
        output, inventory = transcode(f"tcp://127.0.0.1:{port}", tmp_path / "out.mp4")
    assert player.streams(output)[0]["nb_frames"] == "100"
    assert np.median(player.loudness(player.sound(output), 500)) > 0.4
    assert inventory.warnings == []


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_recording_outlives_a_full_disk(tmp_path, broadcast, ending):
    output, usual = tmp_path / f"out.{ending}", resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, usual[1]))
    try:
        with (
            serving(lambda client: client.sendall(broadcast)) as port,
            pytest.raises(OutputError, match="recorded until then is kept"),
        ):
            transcode(f"tcp://127.0.0.1:{port}", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert 10 < len(player.pictures(output)) < 100


def test_a_recording_outlives_being_killed(tmp_path, start, broadcast):
    def play(client):
        for piece in np.array_split(np.frombuffer(broadcast, np.uint8), 100):
            client.sendall(piece)
            time.sleep(0.04)
        return True

    output = tmp_path / "out.mp4"
    with serving(play) as port:
        process = start(f"tcp://127.0.0.1:{port}", "-o", output)
        scenes.wait_for(lambda: output.exists() and output.read_bytes().count(b"moof") > 3)
        process.kill()
        process.wait()
    assert len(player.pictures(output)) >= 3


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_broadcasts_sound_can_be_piped(tmp_path, start, container):
    source = make(tmp_path / "in.ts", "-c:a aac", sounds=[tone(500)])
    piped, _ = start("-", "-o", "-", "--format", container).communicate(source.read_bytes())
    (output := tmp_path / "out").write_bytes(piped)
    assert np.median(player.loudness(player.sound(output), 500)) > 0.4


def test_a_stall_is_called_a_stall(tmp_path, broadcast, monkeypatch):
    monkeypatch.setattr(opening, "STALL_S", 1.0)
    with serving(lambda client: client.sendall(broadcast[:-5000]) or True) as port:
        output, inventory = transcode(f"tcp://127.0.0.1:{port}", tmp_path / "out.mkv")
    stall = "the source stalled: it sent nothing for 1 s, so the output ends there"
    assert inventory.warnings == [stall]
    assert len(player.pictures(output)) > 90


def test_rtsp_asks_for_tcp_first():
    requests = []

    def answer(client):
        session = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:one\r\n"
        for number, body in enumerate(["", session], 1):
            client.recv(4096)
            head = f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\nContent-Length: {len(body)}\r\n\r\n"
            client.sendall((head + body).encode())
        requests.append(client.recv(4096))

    with serving(answer) as port, pytest.raises(InputError):
        opening.open_input(f"rtsp://127.0.0.1:{port}/door")
    assert b"Transport: RTP/AVP/TCP" in requests[0]


def test_https_goes_through_the_proxy(monkeypatch):
    requests = []
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving(lambda client: requests.append(client.recv(4096))) as port:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        with pytest.raises(InputError):
            opening.open_input(f"https://127.0.0.1:{port}/clip.mp4")
    assert requests[0].startswith(f"CONNECT 127.0.0.1:{port} ".encode())


def test_a_protocol_that_is_not_there_is_named():
    with pytest.raises(InputError, match="srt cannot be read, only http, "):
        opening.open_input("srt://127.0.0.1:9")


def test_a_macs_camera_gets_a_frame_rate_and_time_to_answer(tmp_path, monkeypatch):
    file, asked = av.open(str(make(tmp_path / "in.nut"))), {}
    packets = file.demux()

    class Camera:
        duration = None

        def __getattr__(self, name):
            return getattr(file, name)

        def demux(self):
            yield next(packets, None)
            raise av.BlockingIOError(11, "Resource temporarily unavailable")

    def open_camera(address, mode, **wishes):
        asked.update(wishes)
        return Camera()

    monkeypatch.setattr(reader, "LIVE_LAG_S", np.inf)
    monkeypatch.setattr(opening, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(opening, "av", SimpleNamespace(**vars(av) | {"open": open_camera}))
    output, inventory = transcode("camera:0", tmp_path / "out.mp4")
    assert (asked["format"], asked["options"]["framerate"]) == ("avfoundation", "30")
    assert (len(player.pictures(output)), inventory.warnings) == (10, [])
