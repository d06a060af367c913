"""What the tests of batches share."""

import os
import shutil
import signal
import time
from pathlib import Path

from PIL import Image

from anonymizer.analysis.detectors.classic import Lbp
from tests import scenes

CRASHES, WAITS = 250, 248  # The widths of the photos at which `Fragile` does so.


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def copies(source, folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return [folder / name for name in names]


def photo(path, frame=0, width=256):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scenes.picture(scenes.nose_at(frame))[:, :width]).save(path)
    return path


def statuses(report):
    return {Path(file.input).name: file.status for file in report.files}


class Fragile(Lbp):
    """A plug-in that leaves a file in $SIGNS whenever it is loaded, and whenever it waits."""

    def __init__(self):
        super().__init__()
        with open(self._sign(f"loaded-{os.getpid()}"), "a") as file:
            file.write("x")

    def detect(self, picture, earlier):
        if picture.width == CRASHES:
            os.kill(os.getpid(), signal.SIGSEGV)
        if picture.width == WAITS:
            self._sign(f"waiting-{os.getpid()}").touch()
            while not self._sign("go").exists():
                time.sleep(0.01)
        return super().detect(picture, earlier)

    def _sign(self, name):
        return Path(os.environ["SIGNS"], name)


FRAGILE = f"{__name__}:Fragile,haar,hog"
