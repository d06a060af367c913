"""Footage to review, and a review of it driven as an operator would."""

import os
import time

import numpy as np
from playwright.sync_api import expect

from anonymizer.review.opening import open_session
from tests import scenes

SIZE, FRAMES = (400, 200), 12
LEFT, RIGHT = (70, 70), (210, 70)
MAGENTA = {"style": "solid", "color": "ff00ff"}
NO_BROWSER = os.environ | {"BROWSER": "true"}


def badge_at(frame):
    return 310 + 4 * frame, 150


def pictures(frames=FRAMES):
    """Two people, and a moving badge that no detector takes for a face."""
    made = [scenes.picture(LEFT, RIGHT, size=SIZE) for _ in range(frames)]
    for frame, rgb in enumerate(made):
        x, y = badge_at(frame)
        rgb[:, 260:] = 110
        rgb[y - 16 : y + 16, x - 16 : x + 16] = np.tri(32)[..., None] * (40, 230, 40)
    return made


def opened(*inputs, output=None, said=None, **options):
    say = (said if said is not None else []).append
    return open_session([*map(str, inputs)], output and str(output), say, **MAGENTA | options)


def render(session):
    session.outputs.start_render()
    scenes.wait_for(lambda: not session.outputs.rendering.running)
    return session.outputs.rendering.errors


def is_magenta(rgb):
    return (np.abs(rgb[..., :3].astype(int) - (255, 0, 255)) < 50).all(axis=-1)


def painted(path):
    """`(frames, rows, columns)`."""
    return is_magenta(np.array(scenes.read_video(path)))


class Operator:
    """Places are in the picture's pixels."""

    def __init__(self, page, address):
        self.page, self.faults = page, []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.goto(address)
        self.settle()

    def settle(self):
        """Until every edit is saved, and the frame that is wanted is on the screen."""
        self.page.wait_for_selector("body[data-ready]")
        settled = """async () => {
            const { state } = await import("./static/state.js");
            return !state.saving && !state.outdated && state.shown?.frame === state.frame;
        }"""
        scenes.wait_for(lambda: self.page.evaluate(settled))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def go_to(self, frame):
        self.press("Home", *["ArrowRight"] * frame)

    def on_screen(self, point):
        matrix = "document.getElementById('screen').getScreenCTM()"
        script = f"([x, y]) => new DOMPoint(x, y).matrixTransform({matrix}).toJSON()"
        place = self.page.evaluate(script, list(point))
        return place["x"], place["y"]

    def click(self, point):
        self.page.mouse.click(*self.on_screen(point))

    def drag(self, start, end, before_release=None):
        self.page.mouse.move(*self.on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(end), steps=2)
        if before_release:
            self.page.keyboard.press(before_release)
        self.page.mouse.up()
        self.settle()

    def choose(self, label, within="#inspector"):
        self.page.locator(within).get_by_role("button", name=label).first.click()
        time.sleep(0.05)
        self.settle()

    def render(self):
        self.page.click("#render")
        expect(self.page.locator("#disk")).to_have_class("dot current")
