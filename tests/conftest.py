import subprocess
import sys

import pytest
from hypothesis import settings
from PIL import Image

from tests import scenes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def clip(tmp_path):
    return scenes.write_video(tmp_path / "in.mp4", audio=["aac"])


@pytest.fixture
def portrait(tmp_path):
    Image.fromarray(scenes.walk(1)[0]).save(path := tmp_path / "in.png")
    return path


@pytest.fixture
def start():
    """Starts the real command, and makes sure that it ends with the test."""
    processes = []

    def started(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "anonymizer", *map(str, arguments)]
        processes.append(subprocess.Popen(command, **pipes | options))
        return processes[-1]

    yield started
    for process in processes:
        with process:
            process.kill()
