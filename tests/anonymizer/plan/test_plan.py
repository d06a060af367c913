import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anonymizer import anonymize
from anonymizer.analysis.detectors.ensemble import Ensemble
from anonymizer.core.masks import Shape
from anonymizer.core.regions import Moment, Regions
from anonymizer.errors import InputError, OutputError
from anonymizer.plan.edits import Drawing, KeepVisible
from anonymizer.plan.recording import BLOCK_FRAMES, record
from anonymizer.plan.storage import Plan
from tests import scenes


@pytest.fixture
def plan(clip):
    anonymize(clip, clip.with_name("direct.mp4"), save_plan=clip.with_name("in.plan"))
    return clip.with_name("in.plan")


def test_a_plan_repeats_the_direct_run_without_detecting(clip, plan, monkeypatch):
    monkeypatch.delattr(Ensemble, "__init__")
    anonymize(clip.rename(clip.with_name("renamed.mp4")), clip.with_name("out.mp4"), plan=plan)
    direct, planned = (scenes.read_video(clip.with_name(n)) for n in ("direct.mp4", "out.mp4"))
    np.testing.assert_array_equal(planned, direct)


def test_a_plan_covers_a_folder_and_keeps_its_choices(tmp_path, clip, portrait):
    plan = tmp_path / "all.plan"
    anonymize([clip, portrait], tmp_path / "direct", cost_ratio=20, mask_scale=1.5, save_plan=plan)
    report = anonymize([clip, portrait], tmp_path / "planned", plan=plan)
    assert (report.settings["cost_ratio"], report.settings["mask_scale"]) == (20, 1.5)
    assert (tmp_path / "direct/in.png").read_bytes() == (tmp_path / "planned/in.png").read_bytes()


def test_a_plan_renders_with_another_mask_scale_as_a_direct_run_would(tmp_path, portrait):
    anonymize(portrait, tmp_path / "plain.png", save_plan=tmp_path / "in.plan")
    anonymize(portrait, tmp_path / "direct.png", mask_scale=1.6)
    anonymize(portrait, tmp_path / "planned.png", mask_scale=1.6, plan=tmp_path / "in.plan")
    plain, direct, planned = (
        (tmp_path / f"{name}.png").read_bytes() for name in ("plain", "direct", "planned")
    )
    assert planned == direct != plain


def test_stored_edits_are_rendered(clip, plan):
    with closing(Plan.open(plan)) as stored:
        people = np.unique(stored.file(1).recording.block(0).regions.person).tolist()
        zone = Drawing(0, Shape.RECTANGLE, (2, 3), ((200, 20, 240, 60),) * 2)
        stored.edit(1, [zone, *map(KeepVisible, people)])
    anonymize(clip, output := clip.with_name("out.mp4"), plan=plan, style="solid")
    pictures = scenes.read_video(output)
    assert not scenes.is_hidden(pictures[0], scenes.nose_at(0))
    assert [n for n, rgb in enumerate(pictures) if rgb[22:58, 202:238].max() < 30] == [2, 3]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE files SET sha256 = '0'", "made for another file"),
        ("DELETE FROM blocks", "regions of some frames are missing"),
        ("UPDATE blocks SET regions = substr(regions, 1, 300)", "its plan is damaged"),
        ("INSERT INTO edits VALUES (1, 'x', '{\"edit\": \"x\"}')", "not a valid"),
        ("DROP TABLE edits", "not a valid"),
        ("PRAGMA user_version = 3", "version 3"),
        ("PRAGMA application_id = 1", "another program"),
    ],
)
def test_a_wrong_or_damaged_plan_is_refused(clip, plan, statement, cause):
    with closing(sqlite3.connect(plan)) as database, database:
        database.execute(statement)
    with pytest.raises(InputError, match=cause):
        anonymize(clip, clip.with_name("out.mp4"), plan=plan)
    assert not clip.with_name("out.mp4").exists()


def test_a_plan_that_did_not_search_for_a_target_cannot_claim_to_cover_it(clip, plan):
    with pytest.raises(InputError, match="made without plates"):
        anonymize(clip, clip.with_name("out.mp4"), plan=plan, targets="faces,plates")


def test_a_plan_that_cannot_be_written_is_refused_before_the_work(clip):
    with pytest.raises(OutputError, match="cannot be written"):
        anonymize(clip, save_plan=clip / "in.plan")
    assert list(clip.parent.iterdir()) == [clip]


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1), st.integers(1, 2 * BLOCK_FRAMES + 3))
def test_a_recording_gives_back_exactly_what_it_took(seed, count):
    rng, frames = np.random.default_rng(seed), []
    for number in range(count):
        corners = rng.uniform(-300, 4000, (rng.integers(4), 2))
        rows = len(corners)
        frames.append(
            Regions.of(
                Moment((3840, 2160), number, number / 4, number / 4 + 0.25, number // 50, False),
                np.hstack([corners, corners + rng.uniform(0, 900, corners.shape)]),
                rng.normal(0, 9, rows),
                conflict=rng.random(rows),
                seen=rng.random(rows) < 0.5,
                track=np.sort(rng.choice(2**31 - 1, rows)),
            )
        )
    first, end = sorted(rng.integers(count + 1, size=2))
    read = record(frames, "in.mp4").regions(first, end)
    for given_back, taken in zip(read, frames[first:end], strict=True):
        assert given_back.moment == taken.moment
        np.testing.assert_equal(given_back.columns, taken.columns)
