"""Flows in Chromium, down to the output's pixels."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests import scenes
from tests.anonymizer.review.footage import (
    BADGE_FRAMES,
    CUT,
    FAINTER_MISS,
    FRAMES,
    LEFT,
    MISSED_PLATE,
    NEAR_MISS,
    PLATE,
    RIGHT,
    SECOND_TRACK_FROM,
    STRAY,
    badge_at,
    write_plan,
)
from tests.anonymizer.review.reviewing import (
    NO_BROWSER,
    covered_frames,
    is_magenta,
    loudness_of,
    painted,
)

NAME = "<img src=x onerror=alert(1)>.mp4"
FIRST_SHOT, SECOND_SHOT = list(range(CUT)), list(range(CUT, FRAMES))


def test_the_whole_flow_from_the_command(source, output, start, visit):
    source = source.rename(source.with_name(NAME))
    style = "--style", "solid", "--color", "ff00ff"
    process = start(source, "-o", output, "--review", *style, env=NO_BROWSER)
    operator = visit(address := process.stderr.readline().decode().split()[-1])
    page, asked = operator.page, []
    page.on("request", lambda request: asked.append(request.url))
    expect(page.locator("#file-name")).to_have_text(NAME)
    expect(page.locator("#disk")).to_contain_text("is not written yet")
    assert operator.shows_cover_at(LEFT)

    operator.click(STRAY)
    operator.choose("Not a face")
    operator.click(LEFT)
    operator.choose("Keep visible")
    assert not operator.shows_cover_at(LEFT)
    operator.choose("Compare", within="#alert")
    expect(page.locator("dialog .alike")).to_have_count(1)
    page.locator("dialog li:has(.alike) input").check()
    operator.choose("Join", within="dialog")
    expect(page.locator("#people li")).to_have_count(3)
    page.click("#finish")
    page.get_by_text("Render and finish").click()

    assert process.wait(timeout=60) == 0
    assert b"out.mp4 has the latest edits" in process.stderr.read()
    assert all(url.startswith(address) for url in asked)
    assert {path.name for path in source.parent.iterdir()} == {NAME, "out.mp4", "out.mp4.plan"}
    assert covered_frames(output, LEFT) == SECOND_SHOT
    assert covered_frames(output, RIGHT) == FIRST_SHOT
    assert covered_frames(output, STRAY) == []


def test_cover_only_this_person_uncovers_nobody_who_may_be_them(operator, output):
    operator.click(LEFT)
    operator.choose("Cover only this person")
    operator.choose("Uncover the others", within="dialog")
    operator.render()
    assert covered_frames(output, LEFT) == FIRST_SHOT + SECOND_SHOT
    assert covered_frames(output, RIGHT) == SECOND_SHOT

    operator.choose("Cover only this person")
    operator.choose("Tick all that look different", within="dialog")
    operator.choose("Uncover the others", within="dialog")
    expect(operator.page.locator("#disk")).to_contain_text("lacks the latest edits")
    operator.render()
    assert covered_frames(output, LEFT) == FIRST_SHOT
    assert covered_frames(output, RIGHT) == SECOND_SHOT


def test_masks_are_moved_resized_and_ended_on_the_picture(operator, output):
    operator.drag(RIGHT, (RIGHT[0], RIGHT[1] + 10))
    operator.go_to(8)
    operator.drag(RIGHT, (RIGHT[0], RIGHT[1] + 90))
    operator.go_to(25)
    operator.press("]")

    operator.press("z")
    operator.drag((300, 160), (340, 190), before_release="Escape")
    operator.press("z")
    operator.drag((10, 165), (50, 190))
    operator.drag((50, 190), (90, 195))
    operator.press("[", "Control+z", "Control+z", "Control+Shift+z", "Control+y")
    operator.render()

    masks = painted(output)
    middles = [np.flatnonzero(masks[frame, :, RIGHT[0]]).mean() for frame in (0, 4, 8, 9)]
    np.testing.assert_allclose(np.subtract(middles, RIGHT[1]), [10, 50, 90, 0], atol=2)
    assert covered_frames(output, RIGHT)[-len(SECOND_SHOT) - 1 :] == [25, *SECOND_SHOT]
    assert covered_frames(output, (85, 185)) == list(range(25, FRAMES))
    assert covered_frames(output, (320, 175)) == []


def test_following_keeps_the_shape_and_stops_where_it_loses_its_target(operator, output):
    operator.go_to(5)
    x, y = badge_at(5)
    operator.press("o")
    operator.drag((x - 20, y - 20), (x + 20, y + 20))
    expect(operator.page.locator("#alert")).to_contain_text("Following lost its target at 0:01.")
    operator.render()
    masks = painted(output)
    for frame in range(BADGE_FRAMES):
        x, y = badge_at(frame)
        assert masks[frame, y - 15 : y + 15, x - 15 : x + 15].all()
    assert not masks[CUT - 5 :, :, 260:].any()


def test_doubts_are_a_list_to_finish(operator, output):
    page = operator.page
    operator.press("n", "a")
    expect(page.locator("#doubts-left")).to_have_text("1 of 2 left")
    operator.press("v", "v")
    operator.press("n")
    operator.press("d")
    expect(page.locator("#doubts-left")).to_have_text("All 2 settled")
    operator.render()
    assert covered_frames(output, NEAR_MISS) == FIRST_SHOT
    assert covered_frames(output, FAINTER_MISS) == []

    page.locator("#doubts li").last.get_by_text("Reopen").click()
    operator.press("n")
    page.locator("#cost_ratio").press("End")
    operator.settle()
    assert operator.state("[state.doubt, state.status.choices.cost_ratio]") == [None, 100]
    assert operator.shows_cover_at(FAINTER_MISS)


def test_a_muted_range_is_silent_in_playback_and_in_the_output(operator, output):
    operator.go_to(10)
    operator.press("m")
    operator.go_to(29)
    operator.press("m", "Home")
    heard, frames = operator.play()
    assert frames == list(range(FRAMES))
    operator.render()
    for loudness in (heard, loudness_of(output)):
        assert max(loudness[5:11]) < 0.01
        assert min(loudness[1], loudness[14]) > 0.1


def test_two_tabs_edit_one_plan_and_a_reload_keeps_the_place(operator, visit, output):
    for left in (10, 160):
        operator.press("z")
        operator.drag((left, 165), (left + 60, 195))
    other = visit(operator.page.url)
    operator.click((40, 180))
    other.click((40, 180))
    other.page.click("#tab-edits")
    other.page.locator("#edits li", has_text="box at 10").get_by_text("Remove").dblclick()
    other.settle()
    operator.press("Delete")
    expect(operator.page.locator("#edits li")).to_have_count(1)

    operator.go_to(7)
    scenes.wait_for(lambda: operator.page.evaluate("location.hash") == "#1/7")
    operator.page.reload()
    operator.render()
    assert operator.state("state.frame") == 7
    assert covered_frames(output, (40, 180)) == []
    assert covered_frames(output, (190, 180)) == FIRST_SHOT + SECOND_SHOT


def test_identical_photos_of_a_folder_each_have_their_own_edits(tmp_path, review, visit):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.png", "b.png"):
        Image.new("RGB", (200, 100), "grey").save(folder / name)
    (folder / "damaged.png").write_bytes((folder / "a.png").read_bytes()[:60])
    operator = visit(review(folder, output=tmp_path / "out"))
    expect(operator.page.locator("#folder-title")).to_have_text("2 files, 1 failed")
    operator.press("PageDown")
    expect(operator.page.locator("#file-name")).to_have_text("b.png")
    operator.press("z")
    operator.drag((20, 20), (80, 80))
    expect(operator.page.locator("#inspector")).not_to_contain_text("Start here")
    operator.render()
    expect(operator.page.locator("#disk")).to_have_text("All 2 files on disk have the latest edits")
    outputs = [np.array(Image.open(tmp_path / "out" / name)) for name in ("a.png", "b.png")]
    assert [is_magenta(rgb)[50, 50] for rgb in outputs] == [False, True]


def test_plates_have_their_own_cards_and_doubts(source, output, review, visit):
    write_plan(output.with_name("out.mp4.plan"), source, plates=True)
    operator = visit(review(source, output=output))
    operator.click(PLATE)
    expect(operator.page.locator("#plates li.selected")).to_contain_text("Plate 8")
    operator.choose("Keep visible")
    operator.page.click("#tab-doubts")
    operator.page.locator("#doubts li", has_text="(plate)").get_by_text("Cover").click()
    operator.render()
    assert covered_frames(output, PLATE) == []
    assert covered_frames(output, MISSED_PLATE) == FIRST_SHOT
    operator.press("Shift+D")
    expect(operator.page.locator("#doubts-left")).to_have_text("All 3 settled")
    expect(operator.page.locator("#disk")).to_contain_text("has the latest edits")


def test_joined_cards_can_be_separated_and_a_stretch_given_to_someone_else(operator, output):
    operator.click(LEFT)
    operator.choose("Find elsewhere")
    operator.page.locator("dialog li:has(.alike) input").check()
    operator.choose("Join", within="dialog")
    operator.press("v")
    operator.choose("Separate")
    operator.press("v")
    operator.choose("Someone else")
    operator.page.click("#tab-unsure")
    operator.choose("Not a face", within="#unsure")
    operator.render()
    assert covered_frames(output, LEFT) == [*range(SECOND_TRACK_FROM), *SECOND_SHOT]
    assert covered_frames(output, RIGHT) == FIRST_SHOT + SECOND_SHOT
    assert covered_frames(output, STRAY) == []
