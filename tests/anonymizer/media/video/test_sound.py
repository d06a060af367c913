"""Sound stays whole and in step with the picture, and one bad track costs only itself."""

from fractions import Fraction

import av
import numpy as np
import pytest

from anonymizer.media.video import backlog
from tests import player
from tests.anonymizer.media.video.tools import join, make, tone, transcode
from tests.player import ffmpeg, loudness

BEEP = "aevalsrc=0.5*sin(2*PI*1000*t)*gte(t\\,0.2)*lt(t\\,0.3):s=48000:d="


def beep_delays_s(path, frames_each=10):
    """How long after the first frame of each part its beep begins."""
    loud = loudness(player.sound(path), 1000) > 0.25
    beeps = (np.flatnonzero(loud[1:] & ~loud[:-1]) + 1) / 100
    start_s = float(player.probe(path, "-show_format")["format"]["start_time"])
    parts = np.subtract(player.frame_times(path)[::frames_each], start_s)
    return list(beeps - parts[np.searchsorted(parts, beeps) - 1])


@pytest.mark.parametrize("target", ["out.mp4", "out.webm"])
@pytest.mark.parametrize("sound_s", [0.35, 0.7])
@pytest.mark.parametrize("starts_s", [(0, 0, 0, 0), (5000, 0, 900, 900)])
def test_joined_recordings_stay_in_sync(tmp_path, target, sound_s, starts_s):
    parts = {
        start: make(
            tmp_path / f"{start}.ts",
            f"-c:a aac -bf 2 -output_ts_offset {start}",
            sounds=[f"{BEEP}{sound_s}"],
        )
        for start in set(starts_s)
    }
    output, _ = transcode(join(tmp_path / "in.ts", *map(parts.get, starts_s)), target)
    assert beep_delays_s(output) == pytest.approx([0.2] * 4, abs=0.021)
    times_s = player.frame_times(output)
    assert (len(times_s), times_s[-1] - times_s[0] < 3) == (40, True)


def test_sound_that_skips_a_part_returns_in_sync(tmp_path):
    loud = make(tmp_path / "loud.ts", "-c:a aac", sounds=[f"{BEEP}0.4"])
    mute = make(tmp_path / "mute.ts", "-bsf:a noise=drop=1 -c:a aac", seconds=4, sounds=[tone(0)])
    output, _ = transcode(join(tmp_path / "in.ts", loud, mute, loud), "out.mkv")
    assert beep_delays_s(output) == pytest.approx([0.2] * 2, abs=0.021)
    assert np.flatnonzero(loudness(player.sound(output), 1000) > 0.25)[-1] > 440


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv", "out.webm", "out.ts", "out.flv"])
@pytest.mark.parametrize("change", ["-ac 6", "-ac 2 -ar 32000", "-ac 1 -ar 64000"])
def test_sound_that_changes_its_channels_or_rate_all_plays(tmp_path, target, change):
    parts = [
        make(tmp_path / f"{pitch}.ts", f"-c:a aac {form}", sounds=[tone(pitch)])
        for pitch, form in [(500, "-ac 2"), (1000, change), (1500, "-ac 2")]
    ]
    output, _ = transcode(join(tmp_path / "in.ts", *parts), target)
    raw = ffmpeg("-xerror -i", output, f"-ac 1 -ar {player.RATE} -f f32le -")
    for pitch in (500, 1000, 1500):
        assert (loudness(np.frombuffer(raw, "<f4"), pitch) > 0.15).sum() == pytest.approx(40, abs=3)


@pytest.mark.parametrize("target", ["ts", "avi", "flv", "mkv", "webm", "mp4", "mxf"])
@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_sound_that_an_edit_list_hides_stays_out(tmp_path, target, codec):
    secret_then_public = "aevalsrc=0.5*sin(2*PI*t*if(lt(t\\,0.58)\\,500\\,1500)):d=1:s=48000"
    whole = make(tmp_path / "whole.mov", f"-c:a {codec}", seconds=1, sounds=[secret_then_public])
    ffmpeg("-ss 0.6 -i", whole, "-c copy", source := tmp_path / "in.mov")
    wave = player.sound(transcode(source, f"out.{target}")[0])
    assert loudness(wave, 500).max() < 0.1
    assert (loudness(wave, 1500) > 0.3).sum() == pytest.approx(40, abs=5)


def test_trimmed_sound_is_not_merely_hidden_again(tmp_path):
    whole = make(tmp_path / "whole.mp4", seconds=1, sounds=[tone(500, 1)])
    ffmpeg("-ss 0.6 -i", whole, "-c copy", source := tmp_path / "in.mp4")
    stored = ffmpeg("-ignore_editlist 1 -i", transcode(source, "out.mp4")[0], "-f s16le -")
    assert len(stored) / 2 / 48000 < 0.47


@pytest.mark.parametrize("target", ["out.avi", "out.mxf"])
def test_sound_that_starts_late_does_so_without_timestamps_too(tmp_path, target):
    source = make(
        tmp_path / "in.mkv",
        "-c:a pcm_s16le -af asetpts=PTS+0.1/TB",
        seconds=0.8,
        sounds=[f"{BEEP}0.4"],
    )
    output, _ = transcode(source, target)
    assert len(player.pictures(output)) == 20
    first_loud_s = np.flatnonzero(loudness(player.sound(output), 1000) > 0.25)[0] / 100
    assert first_loud_s == pytest.approx(0.3, abs=0.035)


def test_a_track_that_nothing_decodes_is_left_out_and_named(tmp_path):
    source = make(tmp_path / "in.mov", "-c:a:0 pcm_s16le", sounds=[tone(500), tone(1000)])
    source.write_bytes(b"apac".join(source.read_bytes().rsplit(b"sowt", 1)))
    output, inventory = transcode(source, "out.mp4")
    assert np.median(loudness(player.sound(output), 1000)) > 0.4
    assert "audio track (stream 1)" in inventory.removed
    assert inventory.warnings == ["audio stream 1 cannot be read, and is left out"]


def test_damaged_sound_leaves_a_silence_and_a_warning(tmp_path):
    whole = make(tmp_path / "whole.mkv", "-c:a flac -frame_size 4800", sounds=[tone(500)])
    data = whole.read_bytes()
    third = bytes(next(p for p in av.open(str(whole)).demux(audio=0) if p.pts == 200))
    (source := tmp_path / "in.mkv").write_bytes(data.replace(third, b"\1" * len(third)))
    output, inventory = transcode(source, "out.mov")
    assert "cannot be decoded" in inventory.warnings[0]
    heard = loudness(player.sound(output), 500) > 0.3
    assert (heard[10], heard[25], heard[35]) == (True, False, True)


def test_more_channels_than_the_encoder_takes_are_mixed_down(tmp_path):
    source = make(tmp_path / "in.mov", "-c:a pcm_s16le -ac 16", sounds=[tone(500)])
    output, inventory = transcode(source, "out.webm")
    assert player.streams(output)[1]["channels"] == 8
    assert inventory.warnings == ["audio stream 1 is mixed down to 8 channels"]


def test_sound_that_outlasts_the_picture_comes_back_from_disk_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_PACKETS", 16)
    source = make(tmp_path / "in.mp4", sounds=[tone(500, 4)])
    output, _ = transcode(source, "out.mp4")
    listing = "-map 0:a -c copy -f framemd5 -"
    assert ffmpeg("-i", output, listing) == ffmpeg("-i", source, listing)


def test_waiting_sound_takes_no_more_memory_as_it_grows(monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_PACKETS", 10)
    waiting, alive = backlog.Backlog(), set()

    class Payload(bytearray):
        def __del__(self):
            alive.remove(id(self))

    for number in range(205):
        alive.add(id(payload := Payload(number.to_bytes(2))))
        packet = av.Packet(payload)
        packet.pts, packet.time_base = number, Fraction(1)
        waiting.add(packet)
    assert len(alive) == 5
    assert [int.from_bytes(bytes(packet)) for _, packet in waiting.until(202)] == list(range(203))
    waiting.close()


@pytest.mark.parametrize(
    ("source", "codec", "written"), [("in.ts", "aac", "aac"), ("in.mov", "pcm_s16le", "pcm_s24le")]
)
def test_every_track_is_silent_where_it_is_muted(tmp_path, source, codec, written):
    source = make(tmp_path / source, f"-c:a {codec}", seconds=1, sounds=[tone(500, 1)] * 2)
    output, _ = transcode(source, f"out{source.suffix}", muted=[(0.3, 0.5), (0.45, 0.6)])
    start_s = float(player.probe(output, "-show_format")["format"]["start_time"])
    lead = round(100 * (player.frame_times(output)[0] - start_s))
    for track in (0, 1):
        level = loudness(player.sound(output, track), 500)[lead:]
        assert level[30:60].max() < 0.001
        assert min(level[5:20].min(), level[70:95].min()) > 0.4
    assert player.streams(output)[1]["codec_name"] == written
