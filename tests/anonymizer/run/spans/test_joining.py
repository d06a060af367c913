"""Whatever the file, spans give the frames, times and sound of one stream."""

import shutil

import numpy as np
import pytest

from anonymizer import anonymize
from anonymizer.errors import InputError
from tests import player, scenes
from tests.anonymizer.media.video.tools import join, make, tone
from tests.anonymizer.run.folders import files_in

REORDERED = "-c:v libx264 -preset veryfast -bf 3 -g 12 -pix_fmt yuv420p"
OPEN_HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=12:open-gop=1"
UNEVEN = "-vf 'select=lt(mod(n\\,17)\\,11)*not(between(t\\,4\\,6.5))' -fps_mode vfr -g 6"


def card(path, options="", codec=REORDERED, seconds=15):
    return make(path, options, seconds=seconds, rate=4, sounds=[tone(440, seconds)], codec=codec)


def recut(path, before, after=""):
    player.ffmpeg(
        before, "-i", card(path.with_name("whole.mp4"), seconds=17), "-c copy", after, path
    )
    return path


def turned(path):
    return scenes.write_video(
        path,
        scenes.read_video(card(path.with_name("upright.mp4"))),
        times_ms=range(0, 15000, 250),
        options={"g": "12"},
        prepare=lambda _, stream: stream.set_display_rotation(90),
    )


def packets(path, kind, fields):
    entries = ("-select_streams", kind, "-show_data_hash", "crc32", "-show_entries")
    return player.probe(path, *entries, f"packet={fields}")["packets"]


SPLIT = {
    "B-frames": (card, ".mp4", ".mp4"),
    "open groups": (lambda p: card(p, "-x264-params open-gop=1:b-adapt=0"), ".mp4", ".mkv"),
    "deep HEVC": (lambda p: card(p, "-pix_fmt yuv420p10le", OPEN_HEVC), ".mkv", ".mp4"),
    "a variable rate": (lambda p: card(p, UNEVEN), ".mp4", ".mov"),
    "an edit list": (lambda p: recut(p, "-ss 1.3"), ".mp4", ".mp4"),
    "a rotation": (turned, ".mp4", ".mp4"),
    "a broadcast": (lambda p: card(p, "-output_ts_offset 1001.3"), ".ts", ".ts"),
    "converted sound": (card, ".mp4", ".webm"),
}
UNSPLIT = {
    "one key frame": (lambda p: card(p, "-g 999 -sc_threshold 0", seconds=11), ".mp4", ".mp4"),
    "a clock that starts again": (
        lambda p: join(p, *(card(p.with_name(f"{n}.ts"), seconds=n) for n in (3, 15))),
        ".ts",
        ".mp4",
    ),
    "an output without timestamps": (card, ".mp4", ".avi"),
}


@pytest.mark.parametrize("case", [*SPLIT, *UNSPLIT])
def test_the_output_is_that_of_one_stream(tmp_path, case, finished, in_one_stream):
    maker, ending, out_ending = (SPLIT | UNSPLIT)[case]
    source = maker(tmp_path / f"in{ending}")
    one, many = (tmp_path / name / f"out{out_ending}" for name in ("one", "many"))
    expected = in_one_stream(anonymize, source, one).files[0]
    report = anonymize(source, many).files[0]
    assert len(finished) >= 2 if case in SPLIT else not finished
    assert [path.name for path in many.parent.iterdir()] == [many.name]
    for field in ("frames", "kept", "removed", "warnings", "device", "models", "targets"):
        assert getattr(report, field) == getattr(expected, field)

    assert scenes.frame_times(many) == scenes.frame_times(one)
    assert packets(many, "a", "pts,data_hash") == packets(one, "a", "pts,data_hash")
    for field in ("start_time", "duration", "width", "height", "pix_fmt"):
        assert player.streams(many)[0].get(field) == player.streams(one)[0].get(field)
    assert min(map(scenes.psnr, player.pictures(many), player.pictures(one), strict=True)) > 28
    decoded = [packet["dts"] for packet in packets(many, "v", "dts") if "dts" in packet]
    assert (np.diff(decoded) > 0).all()


def test_frames_that_are_refreshed_bit_by_bit_come_out_whole(tmp_path, in_one_stream):
    source = card(tmp_path / "in.mp4", "-bf 0 -x264-params intra-refresh=1")
    anonymize(source, tmp_path / "many.mp4", crf=0)
    in_one_stream(anonymize, source, tmp_path / "one.mp4", crf=0)
    many, one = (player.pictures(tmp_path / name) for name in ("many.mp4", "one.mp4"))
    assert min(map(scenes.psnr, many, one, strict=True)) > 40


def test_a_file_that_was_cut_short_is_refused_or_salvaged_as_ever(tmp_path):
    source = card(tmp_path / "in.mkv")
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 7 // 10])
    with pytest.raises(InputError, match="--salvage"):
        anonymize(source, tmp_path / "out.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["in.mkv"]
    assert 30 < anonymize(source, tmp_path / "out.mp4", salvage=True).frames < 60


def test_a_folder_splits_what_it_can(tmp_path, finished):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(card(folder / "a.mp4"), folder / "b.mp4")
    card(folder / "c.avi", "-bf 0")
    card(folder / "d.mp4", seconds=1)
    for status in ("done", "skipped"):
        report = anonymize(folder, tmp_path / "out")
        assert [(f.status, f.frames) for f in report.files] == [
            (status, n) for n in (60, 60, 60, 4)
        ]
    assert len(finished) == 6
    assert files_in(tmp_path / "out") == files_in(folder)
