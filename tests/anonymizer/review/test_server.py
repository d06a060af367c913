import http.client
import json
from urllib.parse import urlsplit

import numpy as np
import pytest

from anonymizer.review.server import serving
from tests import scenes


def test_the_server_answers_only_its_own_page(session):
    with serving(session) as address:
        url = urlsplit(address)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            connection.close()
            assert response.headers["Cache-Control"] == "no-store"
            return response.status

        file = f"{url.path}files/1"
        assert url.hostname == "127.0.0.1"
        for path in (f"{file}/frames/0", f"{file}/sound/0", f"{file}/loudness/0", f"{file}/poster"):
            assert status(path) == 200
            assert status(path, Host=f"elsewhere.example:{url.port}") == 403
        assert status("/") == status("/guess/files/1/frames/0") == 403
        elsewhere = {"Origin": "http://elsewhere.example"}
        assert status(f"{url.path}choices", {"cost_ratio": 1}, **elsewhere) == 403
        for path in ("files/2/facts", "files/1/frames/99", "static/..%2Fserver.py"):
            assert status(url.path + path) == 404
        assert status(f"{url.path}choices", {"cost_ratio": 0.5}) == 400
        assert status(f"{file}/frames/0?px=99999") == 400
        for frame, box in [(0, [5, 5, 5, 5]), (0, [0, 0, 99999, 9]), (99, [0, 0, 9, 9])]:
            zone = {"edit": "drawing", "id": 1, "shape": 2, "frames": [frame], "boxes": [box]}
            assert status(f"{file}/actions", {"action": "store", "put": [zone]}) == 400


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.avi", "in.h264"])
def test_any_frame_is_found_by_its_number(tmp_path, review, name):
    pictures = [np.full((32, 32, 3), 20 + frame, np.uint8) for frame in range(220)]
    source = scenes.write_video(tmp_path / name, pictures, options={"g": "30", "bf": "2"})
    expected = scenes.read_video(source)
    footage = review(source, output=tmp_path / "out.mp4").viewer(1).new_footage()
    for frame in (200, 3, 119, 120, 219, 60, 0):
        np.testing.assert_array_equal(footage.rgb(frame), expected[frame])
