"""Codecs, their options, and a summary that says what was really kept."""

import base64
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from anonymizer.errors import SettingsError
from anonymizer.media.video import encoding, tags
from tests import player, scenes
from tests.anonymizer.media.video.tools import make, tone, transcode

TIMECODE = "01:02:03:04"
HDR10 = (
    "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -color_trc smpte2084 -x265-params "
    "log-level=none:max-cll=900,300:"
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
)


def timecode(path):
    return (
        player.streams(path)[0].get("tags", {}).get("timecode", player.tags(path).get("timecode"))
    )


@pytest.mark.parametrize(
    ("ending", "codec", "profile"),
    [
        ("mov", "prores_ks -profile:v lt", "LT"),
        ("mov", "prores_ks -profile:v hq", "HQ"),
        ("mov", "prores_ks -profile:v 4444 -pix_fmt yuv444p10le", "4444"),
        ("mov", "dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p", "DNXHR SQ"),
        ("mxf", "dnxhd -profile:v dnxhr_hqx -pix_fmt yuv422p10le", "DNXHR HQX"),
        ("mxf", "dnxhd -profile:v dnxhr_444 -pix_fmt yuv444p10le", "DNXHR 444"),
    ],
)
def test_editing_codecs_stay_as_they_are_with_their_timecode(tmp_path, ending, codec, profile):
    options = f"-timecode {TIMECODE} -c:a pcm_s24le"
    source = tmp_path / f"in.{ending}"
    make(
        source,
        options,
        codec=f"-c:v {codec}",
        size="256x128",
        seconds=0.12,
        sounds=[tone(500, 0.12)],
    )
    output, inventory = transcode(source, f"out.{ending}")
    assert (player.streams(output)[0]["profile"], timecode(output)) == (profile, TIMECODE)
    assert scenes.psnr(player.pictures(output), player.pictures(source)) > 36
    np.testing.assert_array_equal(player.sound(output), player.sound(source))
    assert "timecode" in inventory.kept
    assert not any("track" in part for part in inventory.removed)


@pytest.mark.parametrize("codec", ["prores_ks", "dnxhd -b:v 185M -pix_fmt yuv422p"])
def test_interlaced_masters_stay_interlaced(tmp_path, codec):
    options = "-vf setfield=tff -flags +ildct"
    size = "1920x1080" if "dnxhd" in codec else "64x48"
    source = make(
        tmp_path / "in.mov", options, codec=f"-c:v {codec}", size=size, seconds=0.04, look="color="
    )
    output, inventory = transcode(source, "out.mov")
    (frame,) = player.probe(output, "-show_frames")["frames"]
    assert (frame["interlaced_frame"], frame["top_field_first"]) == (1, 1)
    assert "interlacing" in inventory.kept


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv"])
def test_other_video_keeps_its_timecode_only_when_asked(tmp_path, target):
    source = make(tmp_path / "in.mov", f"-timecode {TIMECODE}")
    output, inventory = transcode(source, target)
    assert (timecode(output), "timecode" in inventory.removed) == (None, True)
    assert timecode(transcode(source, target, keep_metadata=True, overwrite=True)[0]) == TIMECODE


@pytest.mark.parametrize(
    ("target", "options", "size", "codec"),
    [
        ("out.mov", {"codec": "dnxhd"}, "256x128", "dnxhd"),
        ("out.mxf", {}, "256x128", "dnxhd"),
        ("out.mxf", {}, "64x48", "h264"),
        ("out.mxf", {"codec": "mpeg2video"}, "64x48", "mpeg2video"),
        ("out.avi", {"codec": "mjpeg"}, "64x48", "mjpeg"),
        ("out.mov", {"codec": "png"}, "64x48", "png"),
    ],
)
def test_other_encoders_and_mxf_keep_the_picture(tmp_path, target, options, size, codec):
    source = make(
        tmp_path / "in.mp4",
        "-color_range pc",
        size=size,
        rate=30,
        sounds=[tone(500, 0.2)],
        look="color=0xb46c55:",
    )
    output, _ = transcode(source, target, **options)
    assert player.streams(output)[0]["codec_name"] == codec
    assert scenes.psnr(player.pictures(output), player.pictures(source)) > 38


def test_mxf_repeats_a_frame_that_is_held(tmp_path):
    source = scenes.write_video(tmp_path / "in.mkv", scenes.walk(4), times_ms=[0, 40, 200, 240])
    times_s = player.frame_times(output := transcode(source, "out.mxf")[0])
    changes = np.abs(np.diff(player.pictures(output).astype(int), axis=0)).max(axis=(1, 2, 3)) > 0
    assert np.array(times_s[1:])[changes] == pytest.approx([0.04, 0.2, 0.24], abs=0.03)


@pytest.mark.parametrize(
    ("codec", "target"),
    [("libx264", "mp4"), ("libvpx", "webm"), ("libvpx-vp9", "webm"), ("libsvtav1", "mp4")],
)
def test_a_lower_crf_gives_a_better_picture(tmp_path, codec, target):
    source = make(tmp_path / "in.mp4", size="128x96")
    outputs = [transcode(source, f"{crf}.{target}", codec=codec, crf=crf)[0] for crf in (2, 45)]
    fine, coarse = (scenes.psnr(player.pictures(o), player.pictures(source)) for o in outputs)
    assert fine > coarse + 5


@pytest.mark.parametrize(
    ("codec", "crf", "reason"),
    [("mpeg4", 2, "has no CRF"), ("libx264", 60, "from 0 to 51"), ("libsvtav1", 0, "from 1 to 63")],
)
def test_a_crf_that_would_not_be_honoured_is_refused(tmp_path, codec, crf, reason):
    with pytest.raises(SettingsError, match=f"{codec} .*{reason}"):
        transcode(source := make(tmp_path / "in.mp4"), "out.mp4", codec=codec, crf=crf)
    assert list(tmp_path.iterdir()) == [source]


def test_options_with_surprising_results_are_warned_of(tmp_path):
    source = make(tmp_path / "in.mp4")
    assert "few players" in transcode(source, "out.mp4", crf=0)[1].warnings[0]
    assert "no presets" in transcode(source, "out.webm", preset="slow")[1].warnings[0]


@pytest.mark.parametrize(
    ("offers", "source", "chosen"),
    [
        ("yuv420p nv12 p010le yuv444p p016le p210le yuv444p16le gbrp16le", "yuv420p10le", "p010le"),
        ("yuv420p nv12 p010le yuv444p p016le p210le yuv444p16le gbrp16le", "yuv420p", "yuv420p"),
        ("nv12 p010le p012le yuyv422 y210le bgra", "yuv420p10le", "p010le"),
        ("nv12 yuv420p p010le bgr0", "yuv422p10le", "p010le"),
        ("nv12", "yuv420p10le", "nv12"),
    ],
)
def test_hardware_encoders_get_the_depth_of_the_source(offers, source, chosen):
    codec = SimpleNamespace(
        canonical_name="hevc", video_formats=[av.VideoFormat(name) for name in offers.split()]
    )
    traits = SimpleNamespace(codec="hevc", format=av.VideoFormat(source))
    assert encoding._pixel_format(codec, traits, "mp4").name == chosen


@pytest.mark.parametrize(
    ("target", "codec"), [("out.webm", None), ("out.mp4", "libsvtav1"), ("out.mov", "prores_ks")]
)
def test_hdr10_levels_survive_in_other_codecs(tmp_path, target, codec):
    source = make(tmp_path / "in.mp4", codec=HDR10, size="64x64", seconds=0.08)
    output, inventory = transcode(source, target, codec=codec)
    records = player.side_data(output)
    display, light = records["Mastering display metadata"], records["Content light level metadata"]
    levels = [float(Fraction(display[name])) for name in ("red_x", "green_y", "max_luminance")]
    assert levels == pytest.approx([0.68, 0.69, 1000], rel=1e-3)
    assert (light["max_content"], light["max_average"]) == (900, 300)
    assert "HDR10 levels" in inventory.kept


def test_what_the_output_cannot_hold_is_not_called_kept(tmp_path):
    source = make(tmp_path / "in.mp4", "-metadata title=Harbour", codec=HDR10, size="64x64")
    _, inventory = transcode(source, "out.ts", codec="mpeg2video", keep_metadata=True)
    assert inventory.kept == ["video (64x64, mpeg2video, yuv420p)"]
    assert {"HDR10 levels", "tags (title)"} <= set(inventory.removed)


PICTURE = np.random.default_rng(0).bytes(600)


@pytest.mark.parametrize(
    "value",
    [
        base64.b64encode(PICTURE).decode(),
        base64.encodebytes(PICTURE).decode(),
        base64.encodebytes(PICTURE).decode().replace("\n", " "),
        base64.b85encode(PICTURE).decode(),
        f"data:image/png;base64,{base64.b64encode(PICTURE[:40]).decode()}",
        f"<x:Thumbnail>{base64.encodebytes(PICTURE).decode()}</x>".replace("\n", "&#xA;"),
        PICTURE.hex(" "),
        PICTURE.decode(errors="replace"),
    ],
    ids=range(8),
)
def test_a_picture_in_a_tag_is_dropped_however_it_is_spelt(value):
    words = {"title": "Harbour, 2019", "description": "A long day at the harbour in 2019. " * 60}
    assert tags.plain_text({"comment": value, **words}) == words


@pytest.mark.parametrize("size", ["2x2", "14x64", "64x14", "16x16"])
def test_deep_video_of_any_size_keeps_its_depth(tmp_path, size):
    source = make(
        tmp_path / "in.mkv", size=size, codec="-c:v ffv1 -pix_fmt yuv420p10le", look="color="
    )
    (stream,) = player.streams(transcode(source, "out.mp4")[0])
    assert (f"{stream['width']}x{stream['height']}", stream["pix_fmt"]) == (size, "yuv420p10le")


@pytest.mark.parametrize(("target", "container"), [("out.mp4", "mp4"), ("out.part", "mpegts")])
def test_the_format_for_pipes_gives_way_to_a_known_ending(tmp_path, target, container):
    output, _ = transcode(make(tmp_path / "in.mp4"), target, format="mpegts")
    with av.open(output) as written:
        assert container in written.format.name
