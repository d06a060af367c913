"""One review: its plan, the files that are open, and the edits that the page asks for."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock

from msgspec import Struct

from anonymizer.plan.edits import Edit, Edits
from anonymizer.plan.file_plan import FilePlan
from anonymizer.plan.recording import Recording
from anonymizer.plan.storage import Changes, Choices, Plan
from anonymizer.review.actions import Action, Store, drawing_in
from anonymizer.review.follow import MaskFollower, Stop
from anonymizer.review.found import Found
from anonymizer.review.intake import Intake
from anonymizer.review.outputs import Outputs
from anonymizer.review.preview import Display
from anonymizer.review.viewer import Viewer
from anonymizer.settings import Settings

OPEN_FILES = 2


class Change(Struct):
    """By key, the edits as they were and as they are: what undo and redo need."""

    before: dict[str, Edit | None]
    after: dict[str, Edit | None]
    stops: list[Stop] = []


class Session:
    """Files go by their number in the plan. Edits live there alone, so all tabs and runs agree."""

    def __init__(self, plan: Plan, intake: Intake, settings: Settings, outputs: Outputs) -> None:
        self.plan, self.outputs, self._settings = plan, outputs, settings
        self.jobs, self.failures = intake.jobs, intake.failures
        self.finished, self.stop_following = Event(), Event()
        self.followed_to: int | None = None
        self._file: Callable[[int], FilePlan] = lru_cache(2 * OPEN_FILES)(plan.file)
        self._found = lru_cache(2 * OPEN_FILES)(self._summarised)
        self._viewers: OrderedDict[int, Viewer] = OrderedDict()
        self._viewing, self._summarising = Lock(), Lock()

    def recording(self, number: int) -> Recording:
        return self._file(number).recording

    def found(self, number: int) -> Found:
        with self._summarising:
            return self._found(number, self.plan.choices)

    def viewer(self, number: int) -> Viewer:
        with self._viewing:
            if number not in self._viewers:
                path = Path(self.jobs[number].source)
                recording = self.recording(number)
                self._viewers[number] = Viewer(path, recording, salvage=self._settings.salvage)
            self._viewers.move_to_end(number)
            while len(self._viewers) > OPEN_FILES:
                self._viewers.popitem(last=False)[1].close()
            return self._viewers[number]

    def display(self, number: int, longest_px: int, *, covered: bool) -> Display:
        choices = self.plan.choices
        settings = replace(
            self._settings,
            cost_ratio=choices.cost_ratio,
            mask_scale=choices.mask_scale,
            detect_only=not covered,
        )
        return Display(settings, self.plan.edits(number), longest_px)

    def act(self, number: int, action: Action) -> Change:
        """Save what the action comes to, or raise ValueError and change nothing."""
        found = self.found(number)
        file = self._file(number)
        change = Change({}, {})

        def changes_to(edits: Edits) -> Changes:
            change.after = dict(action.changes(edits, found))
            change.before = {key: edits.get(key) for key in change.after}
            file.require_valid(filter(None, change.after.values()))
            return change.after

        self.plan.change(number, changes_to)
        return change

    def follow(self, number: int, drawing_id: int, frame: int, steps: list[int]) -> Change:
        def carry_on(reached: int) -> bool:
            self.followed_to = reached
            return not (self.stop_following.is_set() or self.finished.is_set())

        drawing = drawing_in(self.plan.edits(number), drawing_id)
        if not drawing.shows_on(frame):
            raise ValueError("that mask is not on this frame")
        footage = self.viewer(number).new_footage()
        follower = MaskFollower(footage.rgb, self.recording(number), carry_on)
        self.stop_following.clear()
        try:
            followed, stops = follower.follow(drawing, frame, steps)
        finally:
            self.followed_to = None
        change = self.act(number, Store([followed], expect={drawing.key: drawing}))
        return Change(change.before, change.after, stops)

    def stop(self) -> None:
        """End all that runs in the background."""
        self.finished.set()
        self.outputs.stop_render()
        with self._viewing:
            while self._viewers:
                self._viewers.popitem()[1].close()

    def close(self) -> None:
        self.stop()
        self.plan.close()

    def _summarised(self, number: int, choices: Choices) -> Found:
        recording = self.recording(number)
        return Found(recording, choices, self.plan.summary(number, recording, choices))
