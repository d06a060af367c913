"""Makes the manual's picture of the review page from `sample.mp4`. It needs Chromium.

python examples/make_review_picture.py
"""

import shutil
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from anonymizer.core.masks import Shape
from anonymizer.plan.edits import Drawing
from anonymizer.review.opening import open_session
from anonymizer.review.server import serving

HERE = Path(__file__).resolve().parent
FRAME, BADGE, FACE = 30, (44, 264, 106, 326), "100,80@1.2"
DRAWING_MS = 5000


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        session = open_session([str(HERE / "sample.mp4")], "out.mp4", print, keep=[FACE])
        session.plan.edit(1, [Drawing(0, Shape.RECTANGLE, (FRAME,), (BADGE,))])
        session.follow(1, 0, FRAME, [1, -1])
        with closing(session), serving(session) as address:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 800})
            page.goto(address)
            page.click("#people li:not(:has(:checked)) button")
            page.wait_for_timeout(DRAWING_MS)
            page.screenshot(path=HERE.parent / "docs/images/review.jpg", quality=88)


if __name__ == "__main__":
    main()
