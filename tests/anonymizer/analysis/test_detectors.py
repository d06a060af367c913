import hashlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from skimage import data

from anonymizer import Boxes, Picture, anonymize_frames
from anonymizer.analysis.detectors import bundled
from anonymizer.analysis.detectors.download import RemoteModel
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.analysis.detectors.looks import WideLook
from anonymizer.errors import CalibrationError, DetectorError
from tests import gallery, scenes


def covered(rgb, **options):
    return next(anonymize_frames([rgb], fps=None, **options))


@pytest.mark.parametrize("name", ["haar", "lbp", "hog", "fine", "coarse"])
def test_each_detector_scores_the_face_highest(name):
    found = Ensemble(name).detect(Picture(scenes.picture((150, 80), side=140)))[name]
    left, top, right, bottom = found.xyxy[found.scores.argmax()]
    assert (left + right) / 2 == pytest.approx(150, abs=12)
    assert (top + bottom) / 2 == pytest.approx(78, abs=16)


@pytest.mark.parametrize("side", [32, 64, 160, 420])
@pytest.mark.parametrize("turns", range(4))
def test_faces_are_hidden_at_any_size_and_any_way_up(side, turns):
    rgb = np.rot90(scenes.picture((120, 80), side=side), turns)
    assert scenes.is_hidden(np.rot90(covered(rgb), -turns), (120, 80), side)


@pytest.mark.parametrize("nose", [(4, 80), (252, 80), (120, 6)])
def test_a_face_cut_by_the_edge_is_hidden(nose):
    assert scenes.is_hidden(covered(scenes.picture(nose)), nose)


@pytest.mark.parametrize("fps", [None, 25])
@pytest.mark.parametrize("frame_heights", [2, 3])
def test_a_face_far_taller_than_the_frame_hides_all_that_shows_of_it(frame_heights, fps):
    (width, height), side = scenes.SIZE, round(frame_heights * scenes.SIZE[1] / 0.58)
    rgb = scenes.picture((width // 2, height * 3 // 4), side=side)
    for result in anonymize_frames([rgb] * 3, fps, style="solid", color="ff00ff"):
        assert (result[:, 16:-16] == (255, 0, 255)).all()


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("columns", [slice(212, 468), slice(0, 246)], ids=["ear", "nose"])
def test_a_large_profile_is_hidden_though_the_edge_cuts_it(columns, is_mirrored):
    face = np.zeros((512, 512), bool)
    face[135:180, 215:250] = True
    crop = np.s_[80:224, columns]
    rgb, face = gallery.in_colour(data.camera())[crop], face[crop]
    if is_mirrored:
        rgb, face = rgb[:, ::-1], face[:, ::-1]
    result = covered(cv2.resize(rgb, None, fx=3, fy=3), style="solid", color="ff00ff")
    assert (result[1::3, 1::3][face] == (255, 0, 255)).all()


@pytest.mark.parametrize("turns", range(4))
def test_the_faces_of_a_scene_tell_which_way_up_it_is(turns):
    picture = Picture(np.rot90(scenes.picture((70, 80), (180, 70)), turns).copy())
    found = Ensemble("default").as_it_lies(picture)
    assert WideLook().quarter_turns(picture, found["wide-look"]) == turns


@pytest.mark.parametrize("spoil", [lambda rgb: rgb // 5, partial(cv2.blur, ksize=(9, 1))])
def test_a_dark_or_blurred_face_is_hidden(spoil):
    result = covered(spoil(scenes.picture((120, 80))), style="solid", color="ff00ff")
    assert (result[66:94, 108:132] == (255, 0, 255)).all()


def test_a_picture_without_faces_is_untouched():
    np.testing.assert_array_equal(covered(scenes.backdrop()), scenes.backdrop())


@pytest.mark.parametrize("choice", ["default", "classic"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3)])
def test_slivers_are_pictures_too(choice, shape):
    rgb = np.full((*shape, 3), 90, np.uint8)
    results = list(anonymize_frames([rgb, rgb], detectors=choice))
    np.testing.assert_array_equal(results, [rgb, rgb])


def test_tiles_find_what_one_scan_finds(monkeypatch):
    rgb = scenes.picture((128, 64), (200, 130), side=64)
    whole = bundled.Fine().detect(Picture(rgb), {})
    monkeypatch.setattr(bundled, "TILE_PX", 128)
    tiled = bundled.Fine().detect(Picture(rgb), {})
    np.testing.assert_allclose(tiled.xyxy[:2], whole.xyxy[:2], atol=1.5)


class Everywhere:
    name, settings = "everywhere", {"edition": 1}

    def detect(self, picture, earlier):
        return Boxes.of([0, 0, picture.width, picture.height], [1])


def test_a_plug_in_is_loaded_by_name_but_needs_its_own_calibration():
    choice = f"{__name__}:Everywhere"
    found = Ensemble(choice).detect(Picture(scenes.backdrop()))
    assert found["everywhere"].xyxy.tolist() == [[0, 0, *scenes.SIZE]]
    with pytest.raises(CalibrationError, match="anonymize-lab fit"):
        covered(scenes.backdrop(), detectors=[Everywhere()])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"choice": "hair"}, "no detector is called 'hair'"),
        ({"choice": "second-look"}, "needs fine or coarse"),
        ({"choice": "nowhere:Thing"}, "cannot load"),
        ({"choice": "default", "device": "cuda"}, "'cuda' is not available"),
        ({"choice": "classic", "device": "cuda"}, "cannot run on device"),
    ],
)
def test_a_choice_that_cannot_run_is_refused(options, cause):
    with pytest.raises(DetectorError, match=cause):
        Ensemble(**options)


def test_thorough_says_how_to_get_missing_models(tmp_path):
    with pytest.raises(DetectorError, match=r"yunet.*Save https://.*--models"):
        Ensemble("thorough", tmp_path)


def test_onnx_runtime_is_told_not_to_report_usage_before_it_loads():
    script = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
import anonymizer.api
"""
    unset = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=unset).split() == [b"1"]


@pytest.fixture
def maker(tmp_path, monkeypatch):
    """The address of a model on a local server."""
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "model.onnx").write_bytes(b"weights")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/model.onnx"
        server.shutdown()


def test_a_model_is_downloaded_once_with_a_notice(maker, tmp_path, caplog):
    model = RemoteModel(maker, hashlib.sha256(b"weights").hexdigest(), "MIT")
    assert model.locate(None).read_bytes() == b"weights"
    (tmp_path / "model.onnx").unlink()
    assert model.locate(None).read_bytes() == b"weights"
    assert caplog.text.count(f"Downloading {maker} (MIT licence)") == 1


def test_a_model_with_another_hash_is_refused_and_not_kept(maker, tmp_path):
    model = RemoteModel(maker, "0" * 64, "MIT")
    for folder in (None, tmp_path):
        with pytest.raises(DetectorError, match=r"SHA-?256"):
            model.locate(folder)
    assert not list((tmp_path / "cache").iterdir())
