import os
import shutil
from contextlib import closing

import pytest

from tests.anonymizer.review.footage import FRAMES, LEFT


@pytest.fixture
def firefox(driver, stack):
    """The system's own build, driven over WebDriver BiDi."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Firefox on the PATH")
    browser = driver.firefox.launch(channel="moz-firefox", executable_path=path)
    return stack.enter_context(closing(browser))


def test_the_page_loads_and_plays_in_firefox(firefox, session, visit):
    operator = visit(session, firefox)
    assert operator.page.locator("#people li").count() == 4
    assert operator.shows_cover_at(LEFT)
    heard, frames = operator.play()
    assert frames == list(range(FRAMES))
    assert min(heard[1:15]) > 0.1
