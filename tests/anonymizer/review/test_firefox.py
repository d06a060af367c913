"""Playwright cannot drive the system's own Firefox, so this speaks WebDriver BiDi to it."""

import json
import os
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from anonymizer.review.server import serving
from tests import scenes
from tests.anonymizer.review.footage import FRAMES, LEFT
from tests.anonymizer.review.reviewing import Operator


class Tab:
    """The part of Playwright's page that an `Operator` needs in order to watch."""

    def __init__(self, socket):
        self._socket, self._on_error = socket, None
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def on(self, _, listener):
        self._on_error = listener
        self._ask("session.subscribe", events=["log.entryAdded"], contexts=[self._context])

    def goto(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, script, argument=None):
        call = f"typeof it === 'function' ? it({json.dumps(argument)}) : it"
        answer = self._ask(
            "script.evaluate",
            expression=f"Promise.resolve({script}).then((it) => {call}).then(JSON.stringify)",
            target={"context": self._context},
            awaitPromise=True,
            userActivation=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def wait_for_selector(self, selector):
        scenes.wait_for(lambda: self.evaluate("(s) => !!document.querySelector(s)", selector))

    def click(self, selector):
        self.evaluate("(s) => document.querySelector(s).click()", selector)

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(timeout=60)))["type"] == "event":
            if message["params"]["level"] == "error":
                self._on_error(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@pytest.fixture
def tab(tmp_path_factory, stack):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Firefox on the PATH")
    profile = tmp_path_factory.mktemp("profile")
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # No calls home.
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    firefox = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(firefox.terminate)
    address = next(line for line in firefox.stderr if "listening on ws://" in line).split()[-1]
    return Tab(stack.enter_context(connect(f"{address}/session", proxy=None)))


def test_the_page_loads_and_plays_in_firefox(session, tab, stack):
    operator = Operator(tab, stack.enter_context(serving(session)))
    assert tab.evaluate("people.children.length") == 4
    assert operator.shows_cover_at(LEFT)
    heard, frames = operator.play()
    assert frames == list(range(FRAMES))
    assert min(heard[1:15]) > 0.1
    assert not operator.faults
