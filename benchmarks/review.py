"""How fast the review page plays a clip in Chromium, and how soon it shows a jump."""

import shutil
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from playwright.sync_api import sync_playwright

from anonymizer.review.opening import open_session
from anonymizer.review.server import serving

JUMPS, LOOKING_S = 12, 5
WINDOW = 1920, 1080
JUMP = """async (frame) => {
    const { on, state } = await import("./static/state.js");
    const { goTo } = await import("./static/player.js");
    const [began, times] = [performance.now(), []];
    on("shown", () => times.push([performance.now() - began, state.shown.frame]));
    await goTo(frame);
    return [times[0][0], times.find(([, shown]) => shown === frame)[0], times.at(-1)[0]];
}"""
PLAY = """async () => {
    const { on, state } = await import("./static/state.js");
    await (await import("./static/player.js")).goTo(0);
    const times = [];
    on("shown", () => state.playing && times.push(performance.now()));
    play.click();
    await new Promise((resolve) => on("playing", resolve));
    return times;
}"""


def main(clip: Path, plan: Path | None = None) -> None:
    with TemporaryDirectory() as folder:
        options = {"plan": plan, "save_plan": Path(folder, "review.plan")} if plan else {}
        session = open_session([str(clip)], f"{folder}/out.mp4", print, None, **options)
        with closing(session), serving(session) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": WINDOW[0], "height": WINDOW[1]})
            page.goto(address)
            page.wait_for_selector("body[data-ready]")
            time.sleep(LOOKING_S)
            times_ms = session.recording(1).times_ms
            frames = np.random.default_rng(0).choice(len(times_ms), JUMPS, replace=False)
            jumps_ms = np.array([page.evaluate(JUMP, frame) for frame in frames.tolist()])
            began_s = time.process_time()
            shown_ms = page.evaluate(PLAY)
            cpu_ms = 1000 * (time.process_time() - began_s) / len(times_ms)

    for what, ms in zip(("a picture", "that frame", "full detail"), jumps_ms.T, strict=True):
        print(f"jump to {what}: median {np.median(ms):.0f} ms, worst {ms.max():.0f} ms")
    speed = times_ms[-1] / (shown_ms[-1] - shown_ms[0])
    print(f"played {len(shown_ms)} of {len(times_ms)} frames at {speed:.2f} of full speed")
    print(f"the program's processor time: {cpu_ms:.0f} ms a frame")


if __name__ == "__main__":
    typer.run(main)
