"""No side file destroys another, and what cannot be written is refused before any work."""

import os

import pytest
from typer.testing import CliRunner

from anonymizer.cli.command import app
from anonymizer.run.worker import Worker


@pytest.fixture
def run(portrait, monkeypatch):
    monkeypatch.chdir(portrait.parent)
    return lambda line: CliRunner().invoke(app, line.split())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in.png --matte in.png --overwrite", "is an input"),
        ("in.png --report link.json --overwrite", "is an input"),
        ("in.png -o out.png --matte ./out.png", "twice"),
        ("in.png --report a.json --detections card/../a.json", "twice"),
        ("in.png --config a.toml --report a.toml --overwrite", "a.toml"),
        ("in.png --detections a.xlsx", ".csv"),
        ("in.png --detections corrected.csv", "already exists"),
        ("in.png --report corrected.csv", "already exists"),
        ("in.png --report card", "is a folder"),
        ("in.png --detections a.toml/a.csv", "cannot be written"),
        ("in.png --matte a.toml/a.png", "cannot be written"),
        (f"in.png --save-plan {'long' * 99}", "cannot be written"),
        ("card -o out --report out", "both a file and a folder"),
        ("card -o out --matte matte.mov", "need a folder"),
        ("card -o out --matte card/mattes", "would become an input"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, run, monkeypatch, line, cause):
    (tmp_path / "card").mkdir()
    for name in ("link.json", "card/a.png"):
        os.link("in.png", name)
    (tmp_path / "a.toml").write_text("crf = 20")
    (tmp_path / "corrected.csv").write_text("hours of work")
    before = contents(tmp_path)
    monkeypatch.delattr(Worker, "run")
    result = run(line)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert contents(tmp_path) == before


def test_a_report_replaces_a_report_but_not_for_a_command_repeated_by_mistake(tmp_path, run):
    assert run("in.png -o a.png --report r.html").exit_code == 0
    before = contents(tmp_path)
    assert "a.png: already exists" in run("in.png -o a.png --report r.html").stderr
    assert contents(tmp_path) == before
    assert run("in.png -o b.png --report r.html").exit_code == 0
    assert "b.png" in (tmp_path / "r.html").read_text()


def test_detect_only_writes_no_picture_and_claims_no_cover(tmp_path, run):
    summary = run("in.png -o out.png --detect-only --detections a.csv").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "in.png"]
    assert summary.startswith("Examined in.png: 1 frame, 1 person")
    assert "Nothing was covered" in summary
    assert "Kept" not in summary
