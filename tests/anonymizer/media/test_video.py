import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from anonymizer import anonymize
from anonymizer.errors import InputError
from anonymizer.media.clock import Clock
from anonymizer.media.video import tuning
from tests import player, scenes
from tests.scenes import assert_walk_hidden, write_video

SECRET = "somewhere-private"


def run(source, name=None, **options):
    target = source.with_name(name or f"out{source.suffix}")
    return target, anonymize(source, target, **options).files[0]


def first_frame(path):
    with av.open(str(path)) as file:
        return next(file.decode(video=0))


def sound_packets(path):
    with av.open(str(path)) as file:
        return sorted(
            (p.stream.index, p.pts, bytes(p)) for p in file.demux(file.streams.audio) if p.size
        )


@pytest.mark.parametrize(
    ("source", "codec", "pixel_format", "target", "written"),
    [
        ("a.mp4", "libx264", "yuv420p", "b.mp4", "yuv420p"),
        ("a.mp4", "libx264", "yuv444p", "b.ts", "yuv444p"),
        ("a.mov", "libx265", "yuv420p10le", "b.mov", "yuv420p10le"),
        ("a.mov", "prores_ks", "yuv422p10le", "b.mov", "yuv422p10le"),
        ("a.mov", "qtrle", "rgb24", "b.mp4", "yuvj420p"),
        ("a.webm", "libvpx-vp9", "yuv420p", "b.webm", "yuv420p"),
        ("a.mkv", "ffv1", "gbrp12le", "b.mkv", "gbrp12le"),
        ("a.mkv", "libx264rgb", "rgb24", "b.mkv", "gbrp"),
        ("a.avi", "mjpeg", "yuvj422p", "b.avi", "yuvj422p"),
        ("a.avi", "rawvideo", "yuyv422", "b.flv", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p", "b.mp4", "yuv420p"),
        ("a.h264", "libx264", "yuv420p", "b.mkv", "yuv420p"),
    ],
)
def test_codecs_containers_and_pixel_formats(
    tmp_path, source, codec, pixel_format, target, written
):
    output, _ = run(write_video(tmp_path / source, codec=codec, pixel_format=pixel_format), target)
    assert_walk_hidden(output)
    assert first_frame(output).format.name == written


def test_timestamps_and_every_sound_track_are_kept(tmp_path):
    times_ms = [0, 33, 66, 400, 417, 450, 900, 933]
    source = write_video(tmp_path / "in.mp4", times_ms=times_ms, audio=["aac", "ac3"])
    output, _ = run(source)
    assert scenes.frame_times(output) == scenes.frame_times(source)
    assert sound_packets(output) == sound_packets(source)


@pytest.mark.parametrize(
    ("target", "codec"), [("b.mp4", "aac"), ("b.webm", "opus"), ("b.ts", "aac")]
)
def test_sound_that_the_container_refuses_is_converted(tmp_path, target, codec):
    output, _ = run(write_video(tmp_path / "in.mov", audio=["pcm_mulaw"]), target)
    with av.open(str(output)) as file:
        assert file.streams.audio[0].codec_context.codec.canonical_name == codec
        wave = np.hstack([frame.to_ndarray() for frame in file.decode(audio=0)])
    assert wave.size == pytest.approx(0.32 * 48000, abs=2100)
    assert wave.std() == pytest.approx(0.35, abs=0.04)


def test_encoder_options(clip, monkeypatch):
    # Outputs usually lack x265's note of its settings, which is the evidence here.
    monkeypatch.setattr(tuning, "_x26x_parameters", lambda *_: "log-level=none")
    output, _ = run(clip, codec="libx265", crf=17, preset="ultrafast", audio=False)
    assert_walk_hidden(output)
    assert [stream["codec_tag_string"] for stream in player.streams(output)] == ["hvc1"]
    settings = output.read_bytes()
    assert b" crf=17.0 " in settings
    assert b" ctu=32 " in settings  # 64 in every slower preset but one.


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
def test_every_display_matrix_comes_out_upright(tmp_path, transposed, across, down):
    stored = [rgb[::down, ::across] for rgb in scenes.walk(2)]
    stored = [np.ascontiguousarray(rgb.swapaxes(0, 1) if transposed else rgb) for rgb in stored]
    a, b, c, d = (0, down, across, 0) if transposed else (across, 0, 0, down)
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    source = write_video(
        tmp_path / "in.mp4", stored, prepare=lambda _, s: s.set_display_matrix(matrix)
    )
    assert_walk_hidden(run(source)[0], frames=2)


def test_an_odd_size_gains_a_pixel_and_loses_none(tmp_path):
    pictures = [np.pad(rgb, ((0, 1), (0, 1), (0, 0)), constant_values=230) for rgb in scenes.walk()]
    output, _ = run(write_video(tmp_path / "in.webm", pictures, codec="libvpx-vp9"), "out.mp4")
    assert_walk_hidden(output)
    assert scenes.read_video(output, "gray")[0][:, 256:].mean() > 200


def test_how_to_show_the_picture_is_kept(tmp_path):
    def describe(_, stream):
        encoder = stream.codec_context
        encoder.color_primaries, encoder.color_trc, encoder.colorspace = 9, 16, 9
        encoder.sample_aspect_ratio = Fraction(4, 3)

    grade = "log-level=none:master-display=G(1,2)B(3,4)R(5,6)WP(7,8)L(10000000,50):max-cll=900,300"
    source = write_video(
        tmp_path / "in.mp4",
        codec="libx265",
        pixel_format="yuv420p10le",
        options={"x265-params": grade},
        prepare=describe,
    )
    output, _ = run(source)
    before, after = first_frame(source), first_frame(output)
    assert (after.color_primaries, after.color_trc, after.colorspace) == (9, 16, 9)
    assert struct.unpack("2I", after.side_data["CONTENT_LIGHT_LEVEL"]) == (900, 300)
    assert bytes(after.side_data["MASTERING_DISPLAY_METADATA"]) == bytes(
        before.side_data["MASTERING_DISPLAY_METADATA"]
    )
    with av.open(str(output)) as file:
        assert file.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_wide_pixels_are_made_square_where_their_shape_cannot_be_stated(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    squeezed = [cv2.resize(rgb, (128, 160), interpolation=cv2.INTER_AREA) for rgb in scenes.walk()]
    assert_walk_hidden(
        run(write_video(tmp_path / "in.mp4", squeezed, prepare=widen), "out.webm")[0]
    )


def test_interlacing_is_kept(tmp_path):
    source = write_video(tmp_path / "in.mp4", options={"flags": "+ildct+ilme"})
    assert first_frame(run(source)[0]).interlaced_frame


def test_transparency_is_kept(tmp_path):
    alpha = np.full((160, 256, 1), 255, np.uint8)
    alpha[:, 200:] = 80
    pictures = [np.dstack([rgb, alpha]) for rgb in scenes.walk()]
    output, _ = run(write_video(tmp_path / "in.mov", pictures, codec="qtrle", pixel_format="argb"))
    assert_walk_hidden(output)
    np.testing.assert_allclose(scenes.read_video(output, "rgba")[0][..., 3:], alpha, atol=1)


def test_tags_are_removed_and_listed_unless_asked_for(tmp_path):
    def tag(file, stream):
        file.metadata.update(title=SECRET, location="+48.8577+002.2950/")
        stream.metadata["handler_name"] = SECRET

    source = write_video(tmp_path / "in.mp4", prepare=tag)
    output, report = run(source)
    assert SECRET.encode() not in output.read_bytes()
    assert any("location" in part for part in report.removed)
    with av.open(str(run(source, "kept.mp4", keep_metadata=True)[0])) as file:
        assert (file.metadata["title"], file.metadata["location"]) == (SECRET, "+48.8577+002.2950/")


def test_a_second_picture_never_survives(tmp_path):
    def add_preview(file, _):
        file.add_attachment("cover.bin", "application/octet-stream", SECRET.encode())
        preview = file.add_stream("mjpeg", 25, width=96, height=96)
        preview.codec_context.pix_fmt = "yuvj420p"
        file.mux(preview.encode(av.VideoFrame.from_ndarray(scenes.head(), "rgb24")))

    output, report = run(write_video(tmp_path / "in.mkv", prepare=add_preview), keep_metadata=True)
    with av.open(str(output)) as file:
        assert len(file.streams) == 1
    assert sum("track" in part for part in report.removed) == 2
    assert_walk_hidden(output)


def test_captions_inside_the_stream_are_removed(tmp_path):
    source = write_video(tmp_path / "in.h264")
    captions = b"\xb5\x001GA94\x03\x41\xff\xfc\xc8\xe9\xff"
    message = b"\0\0\1\x06\x04" + bytes([len(captions)]) + captions + b"\x80"
    source.write_bytes(source.read_bytes().replace(b"\0\0\1\x65", message + b"\0\0\1\x65", 1))
    output, report = run(source, "out.mp4")
    assert "embedded captions" in report.removed
    assert b"GA94" not in output.read_bytes()


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.avi", "in.ts", "in.flv"])
def test_a_truncated_file_is_refused_unless_salvaged(tmp_path, name):
    layout = {"movflags": "faststart"} if name == "in.mp4" else {}
    source = write_video(
        tmp_path / name, scenes.walk(16), options={"g": "1"}, container_options=layout
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 6 // 10 | 1])
    with pytest.raises(InputError, match=f"{name}: truncated.*--salvage"):
        run(source)
    assert list(tmp_path.iterdir()) == [source]
    output, report = run(source, salvage=True)
    assert 5 <= len(scenes.read_video(output)) < 16
    assert "damaged" in report.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"not a video",
        b"ffconcat version 1.0\nfile in.mp4\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nin.mp4\n#EXT-X-ENDLIST\n",
        b"YUV4MPEG2 W9000 H9000 F25:1 C420jpeg\nFRAME\n" + bytes(999),
    ],
)
def test_what_is_not_a_usable_video_is_refused(clip, content):
    (source := clip.with_name("bad.mp4")).write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mp4"):
        run(source)
    assert sorted(clip.parent.iterdir()) == [source, clip]


def test_joined_recordings_play_one_after_the_other(tmp_path):
    part = write_video(tmp_path / "part.ts", scenes.walk(16), audio=["aac"]).read_bytes()
    (source := tmp_path / "in.ts").write_bytes(part + part)
    output, _ = run(source, "out.mp4")
    assert_walk_hidden(output, frames=32)
    assert np.diff(scenes.frame_times(output)) == pytest.approx(0.04, abs=0.025)


@pytest.mark.parametrize(
    ("stated", "written"),
    [
        ([5, 45, 400], [5, 45, 400]),
        ([None, None, None], [0, 40, 80]),
        ([0, 40, 40, 120], [0, 40, 41, 120]),
        ([5000, 5040, 0, 40], [5000, 5040, 5080, 5120]),
    ],
)
def test_the_clock_only_mends_what_is_broken(stated, written):
    clock = Clock(Fraction(1, 1000))
    assert [clock.stamp(stamp, 40) for stamp in stated] == written
