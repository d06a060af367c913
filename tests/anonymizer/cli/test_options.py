"""Options from flags, keywords and a settings file."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import anonymizer
from anonymizer.cli.command import THE_COMMANDS_OWN, app
from anonymizer.errors import SettingsError
from anonymizer.run.options import FILES, SETTINGS, read_options
from calibration.cli import app as lab

ROOT = Path(__file__).parents[3]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_command_the_library_and_the_manual_have_the_same_options():
    options = [option for option in typer.main.get_command(app).params if option.name != "inputs"]
    names = {option.name.removeprefix("no_") for option in options}
    assert names - set(THE_COMMANDS_OWN) == {*SETTINGS, *FILES}
    manual = (ROOT / "docs/usage.md").read_text()
    assert [option.name for option in options if f"`{option.opts[0]}" not in manual] == []


def test_the_manual_has_every_option_of_the_lab_and_no_option_that_neither_command_has():
    commands = [typer.main.get_command(app), *typer.main.get_command(lab).commands.values()]
    options = [option for command in commands for option in command.params]
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    opposites = {flag for option in options for flag in option.secondary_opts}
    pages = [ROOT / f"docs/{name}.md" for name in ("usage", "calibration", "localization")]
    written = {flag for page in pages for flag in re.findall(r"--\w[\w-]*", page.read_text())}
    assert written - opposites - {"--help"} == flags


def test_the_version_is_the_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert anonymizer.__version__ == run("--version").stdout.strip() == project["version"]


def test_help_is_grouped_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "anonymizer", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not loaded & {"numpy", "cv2", "av", "onnxruntime", "rich", "jinja2", "PIL"}
    assert result.stdout.index("What to hide:") < result.stdout.index("--cost-ratio")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"cost_ratio": 10, "style": "solid", "keep_gps": True, "audio": False}),
        (
            ["--cost-ratio", 3, "--style", "BLUR", "--no-keep-gps", "--audio"],
            {"cost_ratio": 3, "style": "blur", "keep_gps": False, "audio": True},
        ),
    ],
)
def test_flags_win_over_the_file_even_at_their_defaults(portrait, flags, expected):
    (config := portrait.parent / "study/a.toml").parent.mkdir()
    config.write_text(
        '\ufeffcost_ratio = 10\r\nstyle = "solid"\r\nkeep_gps = true\r\naudio = false\r\n'
        'zone = ["1,2,30,40", [5, 6, 70, 80]]\r\nreport = "records/a.json"\r\n',
        "utf-8",
    )
    assert run(portrait, "--config", config, *flags).exit_code == 0
    settings = json.loads((config.parent / "records/a.json").read_text())["settings"]
    assert {name: settings[name] for name in expected} == expected
    assert settings["zone"] == ["1,2,30,40", "5,6,70,80"]


def test_the_file_wins_over_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("ANONYMIZER_MODELS", str(tmp_path / "shared"))
    (config := tmp_path / "a.toml").write_text('models = "own"')
    assert read_options({})[0].models == tmp_path / "shared"
    assert read_options({"config": config, "models": None})[0].models == tmp_path / "own"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("cost-ratio", 3, "did you mean cost_ratio?"),
        ("colour", "000000", "did you mean color?"),
        ("no_audio", True, "did you mean audio?"),
        ("zzz", 1, "the options are audio, "),
        ("cost_ratio", "3", "at least 1, not the text '3'; did you mean 3, without quotes?"),
        ("cost_ratio", True, "cost_ratio must be a finite number"),
        ("cost_ratio", 10**400, "cost_ratio must be a finite number"),
        ("workers", 1.5, "workers must be a whole number"),
        ("keep_metadata", "false", "keep_metadata must be true or false"),
        ("style", "pixelated", "did you mean pixelate?"),
        ("style", ["blur"], "style must be one of"),
        ("color", 112233, "color must be text"),
        ("codec", 264, "codec must be text"),
        ("targets", [1], "targets must be names"),
        ("targets", [], "nothing would be covered"),
        ("detectors", 3, "detectors must be names"),
        ("calibration", 3, "calibration must be a path"),
        ("report", True, "report must be a path"),
        ("zone", 3, "a zone is"),
    ],
)
def test_a_wrong_option_is_named_in_a_file_and_in_a_call(portrait, name, value, cause):
    with pytest.raises(SettingsError) as raised:
        anonymizer.anonymize(portrait, **{name: value})
    assert cause in str(raised.value)
    (config := portrait.with_name("a.toml")).write_text(f"{name} = {json.dumps(value)}")
    result = run(portrait, "--config", config)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {config}: ")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"style = blur", "line 1"),
        (b"[anonymizer]\ncost_ratio = 3", "heading"),
        (b'config = "other.toml"', "no option is called 'config'"),
        (rb'report = "out\report.json"', "single quotes"),
        ("crf = 3".encode("utf-16"), "save it as UTF-8"),
        (b"#" * 2**21, "limit"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_file_that_cannot_be_meant_is_refused(tmp_path, text, cause):
    (config := tmp_path / "a.toml").write_bytes(text)
    with pytest.raises(SettingsError, match=cause):
        read_options({"config": config})
