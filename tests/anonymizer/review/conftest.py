import os
import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from anonymizer.review.server import serving
from tests import scenes
from tests.anonymizer.review import footage, reviewing


@pytest.fixture(scope="package")
def filmed(tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "in.mp4"
    return scenes.write_video(path, footage.pictures(), audio=["aac"])


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.mp4"


@pytest.fixture
def source(filmed, tmp_path):
    """A review into `output` finds the scripted plan, and analyses nothing."""
    source = filmed.copy(tmp_path / "in.mp4")
    footage.write_plan(tmp_path / "out.mp4.plan", source)
    return source


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def review(stack):
    """Opens sessions that end with the test."""
    return lambda *inputs, **options: stack.enter_context(
        closing(reviewing.opened(*inputs, **options))
    )


@pytest.fixture
def session(source, output, review):
    return review(source, output=output)


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path)) as browser,
    ):
        yield browser


@pytest.fixture
def visit(chromium, stack):
    """Opens a session's page, or an address, in a new tab. No script on it may fail."""
    operators = []

    def visited(where):
        address = where if isinstance(where, str) else stack.enter_context(serving(where))
        page = stack.enter_context(
            closing(chromium.new_page(viewport={"width": 1280, "height": 800}))
        )
        operators.append(reviewing.Operator(page, address))
        return operators[-1]

    yield visited
    assert not [fault for operator in operators for fault in operator.faults]


@pytest.fixture
def operator(session, visit):
    return visit(session)
