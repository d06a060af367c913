"""Flows in Chromium, down to the output's pixels."""

from playwright.sync_api import expect

from tests import scenes
from tests.anonymizer.review.reviewing import LEFT, NO_BROWSER, RIGHT, badge_at, painted

NAME = "<img src=x onerror=alert(1)>.mp4"


def test_the_whole_flow_from_the_command(source, start, visit):
    source, output = source.rename(source.with_name(NAME)), source.with_name("out.mp4")
    style = "--style", "solid", "--color", "ff00ff"
    process = start(source, "-o", output, "--review", *style, env=NO_BROWSER)
    operator = visit(address := process.stderr.readline().decode().split()[-1])
    page, asked = operator.page, []
    page.on("request", lambda request: asked.append(request.url))
    expect(page.locator("#file-name")).to_have_text(NAME)
    expect(page.locator("#people li")).to_have_count(2)
    expect(page.locator("#disk")).to_contain_text("is not written yet")

    operator.click(LEFT)
    operator.choose("Keep visible")
    expect(page.locator("#people input:checked")).to_have_count(1)
    operator.go_to(5)
    x, y = badge_at(5)
    operator.press("o")
    operator.drag((x - 16, y - 16), (x + 16, y + 16))
    for left in (110, 10):
        operator.press("z")
        operator.drag((left, 150), (left + 60, 190))
    operator.press("[")
    operator.click((140, 170))
    operator.press("Delete")
    operator.press("Control+z", "Control+z", "Control+Shift+z", "Control+y")
    expect(page.locator("#edits li")).to_have_count(2)
    operator.render()
    page.click("#finish")

    assert process.wait(timeout=30) == 0
    assert b"out.mp4 has the latest edits" in process.stderr.read()
    assert all(url.startswith(address) for url in asked)
    assert {path.name for path in source.parent.iterdir()} == {NAME, "out.mp4", "out.mp4.plan"}
    assert not any(scenes.is_hidden(rgb, LEFT) for rgb in scenes.read_video(output))
    for frame, covered in enumerate(painted(output)):
        x, y = badge_at(frame)
        assert covered[RIGHT[::-1]]
        assert covered[y - 12 : y + 12, x - 12 : x + 12].all()
        assert covered[170, 40] == (frame >= 5)
        assert not covered[170, 140]
