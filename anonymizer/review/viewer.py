"""All that shows or plays one file."""

from pathlib import Path

from anonymizer.media.frames import FrameIndex
from anonymizer.media.listening import Sound
from anonymizer.plan.recording import Recording
from anonymizer.review.drafts import Drafts
from anonymizer.review.footage import Footage
from anonymizer.review.portraits import Portraits
from anonymizer.review.preview import Preview


class Viewer:
    """Each part has a decoder of its own, so that none makes another seek."""

    def __init__(self, path: Path, recording: Recording, *, salvage: bool) -> None:
        self._index = FrameIndex(path, recording.times_ms.tolist(), salvage=salvage)
        self._name = str(path)
        self._drafts = Drafts(self._index, len(recording))
        self.sound = Sound.of(path)
        played = self.new_footage()
        self.preview = Preview(recording, played, self._drafts)
        self.portraits = Portraits(recording, played if len(recording) == 1 else self.new_footage())

    def new_footage(self) -> Footage:
        return Footage(self._index, self._name)

    def close(self) -> None:
        self._drafts.close()
