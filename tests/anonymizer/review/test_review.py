import http.client
import json
import os
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from anonymizer.review.command import open_session, serving
from playwright.sync_api import expect, sync_playwright

from anonymizer.core.boxes import centres
from anonymizer.plan.storage import Plan
from anonymizer.review.edits import DrawFace
from anonymizer.review.footage import Footage
from tests import scenes

SIZE, FRAMES = (400, 200), 12
LEFT, RIGHT = (70, 70), (210, 70)
NAME = "<img src=x onerror=alert(1)>.mp4"


def badge_at(frame):
    return 310 + 4 * frame, 150


@pytest.fixture
def source(tmp_path):
    """Two people, and a moving badge that no detector takes for a face."""
    pictures = [scenes.picture(LEFT, RIGHT, size=SIZE) for _ in range(FRAMES)]
    for frame, rgb in enumerate(pictures):
        x, y = badge_at(frame)
        rgb[:, 260:] = 110
        rgb[y - 16 : y + 16, x - 16 : x + 16] = np.tri(32)[..., None] * (40, 230, 40)
    return scenes.write_video(tmp_path / NAME, pictures)


@pytest.fixture
def page():
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        expect.set_options(timeout=30_000)
        yield page
        browser.close()


def drag(page, *corners):
    matrix = "document.getElementById('screen').getScreenCTM()"
    to_screen = f"([x, y]) => new DOMPoint(x, y).matrixTransform({matrix}).toJSON()"
    first, second = (page.evaluate(to_screen, corner) for corner in corners)
    page.mouse.move(first["x"], first["y"])
    page.mouse.down()
    page.mouse.move(second["x"], second["y"])
    page.mouse.up()


def test_the_whole_flow_in_a_browser(source, start, page):
    output = source.with_name("out.mp4")
    process = start(
        source,
        "-o",
        output,
        "--review",
        "--style",
        "solid",
        "--color",
        "ff00ff",
        env=os.environ | {"BROWSER": "true"},
    )
    address = process.stderr.readline().decode().split()[-1]
    asked, faults = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("#file")).to_have_text(NAME)
    expect(page.locator("#people li")).to_have_count(2)

    page.locator("#people input").first.check()
    expect(page.locator("#outlines .visible")).to_have_count(1)
    kept_left = float(page.locator("#outlines .visible").get_attribute("x")) < LEFT[0]
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#clock")).to_contain_text("frame 5")
    x, y = badge_at(5)
    page.keyboard.press("f")
    drag(page, [x - 16, y - 16], [x + 16, y + 16])
    expect(page.locator("#added li")).to_have_count(1)
    for count, left in ((2, 10), (3, 110)):
        page.keyboard.press("z")
        drag(page, [left, 150], [left + 60, 190])
        expect(page.locator("#added li")).to_have_count(count)
    page.keyboard.press("Control+z")
    expect(page.locator("#added li")).to_have_count(2)
    page.get_by_text("Start here").click()
    expect(page.locator("#added li").first).to_contain_text("0:00.20")
    page.locator("#ratio").fill("0.3")
    page.locator("#ratio").blur()
    scenes.wait_for(lambda: Plan.load(source.with_name("out.mp4.plan.json")).cost_ratio == 2)

    page.click("#render")
    expect(page.locator("#status")).to_contain_text("Wrote")
    page.click("#finish")
    assert process.wait(timeout=30) == 0
    assert not faults
    assert all(url.startswith((address, "blob:")) for url in asked)
    assert {path.name for path in source.parent.iterdir()} == {NAME, "out.mp4", "out.mp4.plan.json"}

    kept, hidden = (LEFT, RIGHT) if kept_left else (RIGHT, LEFT)
    for frame, rgb in enumerate(scenes.read_video(output)):
        painted = (np.abs(rgb.astype(int) - (255, 0, 255)) < 50).all(axis=2)
        x, y = badge_at(frame)
        assert not scenes.is_hidden(rgb, kept)
        assert painted[hidden[::-1]]
        assert painted[y - 12 : y + 12, x - 12 : x + 12].all()
        assert painted[170, 40] == (frame >= 5)
        assert not painted[170, 140]


def test_edits_survive_a_restart_and_a_drawn_face_is_followed_both_ways(source):
    x, y = badge_at(6)
    open_session([str(source)], None)[0].edit(0, DrawFace(6, (x - 16, y - 16, x + 16, y + 16)))
    (track,) = open_session([str(source)], None)[0].files[0][1].edits.drawn
    path = centres(np.reshape(track.masks, (-1, 4)))
    np.testing.assert_allclose(path, [badge_at(frame) for frame in range(FRAMES)], atol=2)


def test_the_server_answers_only_its_own_page(source):
    with serving(open_session([str(source)], None)[0]) as address:
        url = urlsplit(address)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            connection.close()
            assert response.headers["Cache-Control"] == "no-store"
            return response.status

        frame, edits = f"{url.path}files/0/frames/0/before", f"{url.path}files/0/edits"
        assert url.hostname == "127.0.0.1"
        assert status(frame) == 200
        assert status("/") == status("/guess/files/0/frames/0/before") == 403
        assert status(frame, Host=f"elsewhere.example:{url.port}") == 403
        assert (
            status(edits, {"action": "ratio", "value": 1}, Origin="http://elsewhere.example") == 403
        )
        for path in ("files/1", "files/0/frames/99/before", "static/..%2Fserver.py"):
            assert status(url.path + path) == 404
        empty_zone = {"first_frame": 0, "last_frame": 1, "box": [5, 5, 5, 5]}
        assert status(edits, {"action": "zone", "zone": empty_zone}) == 400


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.avi", "in.h264"])
def test_any_frame_is_found_by_its_number(tmp_path, name):
    pictures = [np.full((32, 32, 3), 20 + frame, np.uint8) for frame in range(220)]
    source = scenes.write_video(tmp_path / name, pictures, options={"g": "30", "bf": "2"})
    expected = scenes.read_video(source)
    session, _ = open_session([str(source)], str(tmp_path / "out.mp4"))
    footage = Footage(source, session.files[0][1].times_ms)
    for frame in (200, 3, 119, 120, 219, 60, 0):
        np.testing.assert_array_equal(footage.rgb(frame), expected[frame])
