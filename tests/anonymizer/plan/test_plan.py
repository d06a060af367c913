import json

import numpy as np
import pytest

from anonymizer import anonymize
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.core.faces import Faces
from anonymizer.errors import InputError
from anonymizer.plan.decision import Decision
from anonymizer.plan.doubts import DoubtFinder
from tests import scenes


@pytest.fixture
def plan(clip):
    anonymize(clip, clip.with_name("direct.mp4"), save_plan=clip.with_name("plan.json"))
    return clip.with_name("plan.json")


def edited(plan, change):
    document = json.loads(plan.read_text())
    change(document["files"][0])
    plan.write_text(json.dumps(document, indent=2))
    return plan


def test_a_plan_repeats_the_direct_run_without_detecting(clip, plan, monkeypatch):
    monkeypatch.delattr(Ensemble, "_run")
    anonymize(clip.rename(clip.with_name("renamed.mp4")), clip.with_name("out.mp4"), plan=plan)
    direct, planned = (scenes.read_video(clip.with_name(n)) for n in ("direct.mp4", "out.mp4"))
    np.testing.assert_array_equal(planned, direct)


def test_a_plan_covers_a_folder(tmp_path, clip, portrait):
    anonymize(
        [clip, portrait], tmp_path / "direct", cost_ratio=20, save_plan=tmp_path / "plan.json"
    )
    report = anonymize([clip, portrait], tmp_path / "planned", plan=tmp_path / "plan.json")
    assert report.settings["cost_ratio"] == 20
    assert (tmp_path / "direct/in.png").read_bytes() == (tmp_path / "planned/in.png").read_bytes()


def test_edits_by_hand_are_rendered(clip, plan):
    def change(file):
        file["edits"]["visible"] = [track["id"] for track in file["tracks"]]
        file["edits"]["zones"] = [{"first_frame": 2, "last_frame": 3, "box": [200, 20, 240, 60]}]

    anonymize(clip, output := clip.with_name("out.mp4"), plan=edited(plan, change), style="solid")
    pictures = scenes.read_video(output)
    assert not scenes.is_hidden(pictures[0], scenes.nose_at(0))
    assert [n for n, rgb in enumerate(pictures) if rgb[22:58, 202:238].max() < 30] == [2, 3]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(sha256="0"), "made for another file"),
        (lambda file: file["tracks"][0]["masks"].pop(), "needs a mask"),
        (lambda file: file["tracks"][0]["masks"].reverse(), "a mask is empty"),
        (lambda file: file["times_ms"].pop(), "past the last"),
        (lambda file: file["times_ms"].append(999), "fewer frames"),
        (lambda file: file["edits"].update(zone=[]), "unknown field `zone`"),
        (lambda file: file.pop("tracks"), "missing required field"),
    ],
)
def test_a_wrong_or_damaged_plan_is_refused(clip, plan, change, cause):
    with pytest.raises(InputError, match=cause):
        anonymize(clip, clip.with_name("out.mp4"), plan=edited(plan, change))
    assert not clip.with_name("out.mp4").exists()


def faces(*rows, shot=0):
    """Each row is a track, its mask's left edge, its evidence, and whether it was seen."""
    tracks, lefts, evidence, seen = np.reshape(rows, (-1, 4)).T
    masks = lefts[:, None] * (1, 0, 1, 0) + (0, 50, 40, 90)
    return Faces.of(tracks, masks, evidence, 0, seen, shot)


@pytest.mark.parametrize(("other_left", "covered"), [(150, [2]), (20, [1, 2])])
def test_where_a_visible_face_meets_a_covered_one_covering_wins(other_left, covered):
    masks = Decision(3, visible=frozenset({1})).masks(
        faces((1, 10, 5, 1), (2, other_left, 5, 1)), 0
    )
    assert [track for track, _, _ in masks] == covered


def test_doubts_are_named_timed_and_ranked():
    finder = DoubtFinder(3)
    for frame in range(30):
        finder.step(
            faces(
                (1, 10, -1.3, 1),
                (2, 60, 5, not 10 <= frame < 20),
                (3, 110, 5 if frame < 25 else -3, frame < 25),
                (4, 160, 5, 1),
                (5, 210, -9, 1),
            ),
            frame / 10,
            (300, 200),
        )
    assert [(d.track, d.kind, d.start_s, d.end_s) for d in finder.flush()] == [
        (1, "near miss", 0, 2.9),
        (3, "lost track", 2.5, 2.9),
        (2, "bridged gap", 1, 1.9),
    ]
