"""A review, driven as an operator would."""

import os

import av
import numpy as np
from playwright.sync_api import expect

from anonymizer.review.opening import open_session
from tests import scenes
from tests.anonymizer.review.footage import FPS

MAGENTA = {"style": "solid", "color": "ff00ff"}
NO_BROWSER = os.environ | {"BROWSER": "true"}
TENTH = 4800  # Samples in 0.1 s, the step of a list of loudnesses.
TWO_REPAINTS = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
WATCH_PLAYBACK = f"""async () => {{
    const {{ on, state }} = await import("./static/state.js");
    const {{ start }} = AudioBufferSourceNode.prototype;
    Object.assign(window, {{ shown: [], heard: [] }});
    on("shown", () => shown.push(state.shown.frame));
    AudioBufferSourceNode.prototype.start = function (...times) {{
        const samples = this.buffer.getChannelData(0);
        const peak = (_, n) => Math.max(...samples.subarray(n * {TENTH}, (n + 1) * {TENTH}));
        if (!heard.length) heard = Array.from({{ length: 20 }}, peak);
        start.apply(this, times);
    }};
}}"""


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


def covered_frames(path, point):
    return np.flatnonzero(painted(path)[:, point[1], point[0]]).tolist()


def loudness_of(path):
    with av.open(str(path)) as file:
        samples = np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    return np.maximum.reduceat(samples, range(0, len(samples), TENTH))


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
        self.press("Home", *["Shift+ArrowRight"] * (frame // FPS), *["ArrowRight"] * (frame % FPS))

    def state(self, expression):
        return self.page.evaluate(
            f"import('./static/state.js').then(({{ state }}) => {expression})"
        )

    def shows_cover_at(self, point):
        script = """([x, y]) => {
            const { left, top } = picture.getBoundingClientRect();
            return [...picture.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
        }"""
        return bool(is_magenta(np.array(self.page.evaluate(script, self.on_screen(point)))))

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
        # A dialog's answer comes in a task of its own, which has run by the second repaint.
        self.page.evaluate(TWO_REPAINTS)
        self.settle()

    def render(self):
        self.settle()
        self.page.click("#render")
        expect(self.page.locator("#disk")).to_have_class("dot current")

    def play(self):
        """To the end. Returns the loudness that was played, and the frames that were shown."""
        self.page.evaluate(WATCH_PLAYBACK)
        self.page.click("#play")
        scenes.wait_for(lambda: self.state("!state.playing && state.frame > 0"))
        return self.page.evaluate("[heard, [...new Set(shown)]]")
