"""A clip with a scripted plan, so that no test of review depends on what the detectors find."""

from contextlib import closing

import numpy as np

from anonymizer.core.regions import Kind, Moment, Regions
from anonymizer.plan.file_plan import FilePlan, fingerprint
from anonymizer.plan.recording import record
from anonymizer.plan.storage import Choices, Plan
from tests import scenes

SIZE, FRAMES, CUT, FPS, HALF_FACE = (400, 200), 50, 40, 25, 24
LEFT, RIGHT = (70, 60), (190, 60)
STRAY, NEAR_MISS, FAINTER_MISS = (130, 180), (290, 40), (360, 40)
PLATE, MISSED_PLATE = (220, 182), (330, 182)
HOST, GUEST, HOST_AGAIN, STRANGER = 1, 2, 3, 4
SECOND_TRACK_FROM, BADGE_FRAMES = 10, 20


def badge_at(frame):
    return 290 + 4 * frame, 130


def pictures():
    """The host and a guest, who change places at a cut, and a moving badge that vanishes."""
    made = []
    for frame in range(FRAMES):
        rgb = scenes.picture(LEFT, RIGHT, size=SIZE)
        (host_x, _), (guest_x, _) = (LEFT, RIGHT) if frame < CUT else (RIGHT, LEFT)
        rgb[95:160, host_x - 40 : host_x + 40] = (200, 40, 40)
        guest = rgb[:160, guest_x - 48 : guest_x + 48]
        guest[:], guest[95:] = guest[..., ::-1] // 2, (230, 230, 90)
        rgb[:, 260:] = 110
        if frame < BADGE_FRAMES:
            x, y = badge_at(frame)
            rgb[y - 16 : y + 16, x - 16 : x + 16] = np.tri(32)[..., None] * (40, 230, 40)
        made.append(rgb)
    return made


def regions(frame, *, plates=False):
    moment = Moment(SIZE, frame, frame / FPS, (frame + 1) / FPS, int(frame >= CUT), still=False)

    def at(place, evidence, track, half=(HALF_FACE, HALF_FACE), **more):
        box = [*np.subtract(place, half), *np.add(place, half)]
        exact = {"takes_stakes": False, "takes_margin": False}
        return Regions.of(moment, box, evidence, track=track, **exact | more)

    if frame >= CUT:
        return at(RIGHT, 9, HOST_AGAIN).followed_by([at(LEFT, 9, STRANGER)])
    others = [
        at(RIGHT, 9, GUEST),
        at(STRAY, -0.5, 5, (14, 14), takes_stakes=True),
        at(NEAR_MISS, -1.3, 6),
        at(FAINTER_MISS, -1.7, 7),
    ]
    if plates:
        others += [at(PLATE, 9, 8, (30, 10), kind=Kind.PLATE)]
        others += [at(MISSED_PLATE, -1.2, 9, (30, 10), kind=Kind.PLATE)]
    host_track = HOST if frame < SECOND_TRACK_FROM else 11
    return at(LEFT, 9, host_track, person=HOST).followed_by(others)


def write_plan(path, source, *, plates=False):
    recording = record((regions(frame, plates=plates) for frame in range(FRAMES)), source.name)
    with closing(Plan.new(path, Choices())) as plan:
        targets = ["faces", "plates"][: 1 + plates]
        plan.add(FilePlan(source.name, fingerprint(source), targets, recording))
        plan.save_as(path)
