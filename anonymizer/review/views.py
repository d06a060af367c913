"""What the page is told of a review, ready to be sent as JSON."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from anonymizer.media.frames import open_frames
from anonymizer.media.listening import Sound
from anonymizer.plan.doubts import Doubt, Resolution, outcomes
from anonymizer.plan.edits import muted_ranges
from anonymizer.plan.storage import Choices
from anonymizer.review.people import People
from anonymizer.review.pictures import reduced, to_jpeg
from anonymizer.review.portraits import Offer
from anonymizer.review.session import Session

POSTER_PX = 320
SOUND_CHUNK_S, LOUDNESS_CHUNK_S, LOUDNESS_PER_S = 4, 30, 50


class Views:
    def __init__(self, session: Session) -> None:
        self._session, self._plan = session, session.plan
        self._doubts: dict[int, tuple[Choices, list[Doubt]]] = {}

    def status(self) -> dict[str, Any]:
        """Asked for every second. `revision` changes with any edit, from any tab or run."""
        outputs = self._session.outputs
        rendering, states = outputs.rendering, outputs.states()
        return {
            "revision": sum(self._plan.revisions().values()),
            "choices": self._plan.choices,
            "rendering": rendering,
            "outputs": sorted({*states.values()}),
            "words": outputs.in_words(states),
            "followed_to": self._session.followed_to,
        }

    def names(self) -> dict[str, Any]:
        files = [{"number": number, "name": job.name} for number, job in self._session.jobs.items()]
        return {"files": files, "failures": [file.error for file in self._session.failures]}

    def progress(self) -> dict[int, dict[str, Any]]:
        """For each file, how many doubts are open and what is on disk."""
        return {
            number: {"open": self._outcomes(number).count("open"), "output": state}
            for number, state in self._session.outputs.states().items()
        }

    def facts(self, number: int) -> dict[str, Any]:
        """What no edit changes."""
        recording = self._session.recording(number)
        first = recording.moment(0)
        return {
            "size": first.size,
            "times_ms": recording.times_ms.tolist(),
            "end_ms": int(recording.untils_ms[-1]),
            "cuts": recording.cuts,
            "still": first.still,
            "sound": self._session.viewer(number).sound is not None,
        }

    def review(self, number: int) -> dict[str, Any]:
        found, edits = self._session.found(number), self._plan.edits(number)
        people, doubts = People(found, edits), found.summary.doubts
        return {
            "edits": edits,
            "cards": people.cards(),
            "bars": people.bars(),
            "doubts": doubts,
            "outcomes": outcomes(doubts, edits),
            "places": dict(found.places_of(edits)),
        }

    def offers(self, number: int, card_id: int) -> list[Offer]:
        people = People(self._session.found(number), self._plan.edits(number))
        return self._session.viewer(number).portraits.offers(*people.possible_matches(card_id))

    def poster(self, number: int) -> bytes:
        path = Path(self._session.jobs[number].source)
        with closing(open_frames(path, salvage=True)) as frames:
            return to_jpeg(reduced(next(frames).rgb(), POSTER_PX))

    def sound(self, number: int, chunk: int) -> bytes:
        """16-bit stereo samples, with the muted ranges silent."""
        sound = self._sound(number)
        muted = muted_ranges(self._plan.edits(number))
        return sound.samples(chunk * SOUND_CHUNK_S, SOUND_CHUNK_S, muted).astype("<i2").tobytes()

    def loudness(self, number: int, chunk: int) -> bytes:
        """A byte for the peak of each short stretch, muted or not."""
        samples = self._sound(number).samples(chunk * LOUDNESS_CHUNK_S, LOUDNESS_CHUNK_S, [])
        peaks = samples.reshape(LOUDNESS_CHUNK_S * LOUDNESS_PER_S, -1).max(axis=1).clip(0)
        return np.uint8(255 * np.sqrt(peaks / 2**15)).tobytes()

    def _sound(self, number: int) -> Sound:
        if (sound := self._session.viewer(number).sound) is None:
            raise ValueError("this file has no sound")
        return sound

    def _outcomes(self, number: int) -> list[Resolution]:
        choices = self._plan.choices
        known = self._doubts.get(number)
        if known is None or known[0] != choices:
            known = self._doubts[number] = choices, self._session.found(number).summary.doubts
        return outcomes(known[1], self._plan.edits(number))
