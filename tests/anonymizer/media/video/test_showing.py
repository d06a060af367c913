"""What analysis sees is what a player shows, and what a player hides stays hidden."""

import gc
import struct

import numpy as np
import pytest

from anonymizer import anonymize
from anonymizer.media.frames import FrameIndex
from anonymizer.media.video import layout
from tests import player, scenes
from tests.anonymizer.media.video.tools import join, make, shown, transcode
from tests.player import ffmpeg

WHITE = "color=white:"


def with_aperture(path, width, height, right=0):
    data = bytearray(path.read_bytes())
    clap = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, right, 1, 0, 1)
    start = data.rindex(b"moov")
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        start = data.index(parent, start) - 4
        size = int.from_bytes(data[start : start + 4])
        data[start : start + 4] = (size + len(clap)).to_bytes(4)
    path.write_bytes(data[: start + size] + clap + data[start + size :])
    return path


def test_a_frame_of_another_shape_is_seen_as_it_is_and_written_between_bars(tmp_path):
    sizes = ("48x64", "64x48", "96x128")
    parts = [make(tmp_path / f"{size}.ts", size=size, look=WHITE) for size in sizes]
    source = join(tmp_path / "in.ts", *parts)
    assert [frame.size for frame in shown(source)[::10]] == [(48, 64), (64, 48), (96, 128)]
    first, turned, larger = player.pictures(transcode(source, "out.mp4")[0], "gray")[5::10]
    assert min(first.min(), larger.min()) > 240
    assert np.flatnonzero(turned[:, 24] > 128).tolist() == list(range(14, 50))


def test_a_face_is_covered_after_the_picture_turns(tmp_path):
    tall = [scenes.picture((80, 100), size=(160, 256))] * 3
    parts = [
        scenes.write_video(tmp_path / f"{n}.h264", p) for n, p in enumerate([tall, scenes.walk(3)])
    ]
    output = tmp_path / "out.mp4"
    anonymize(join(tmp_path / "in.h264", *parts), output, style="solid", color="ff00ff")
    x, y = np.multiply(scenes.nose_at(1), 160 / 256).astype(int) + np.array([0, 78])
    for rgb in player.pictures(output)[3:]:
        assert np.abs(rgb[y - 8 : y + 8, x - 8 : x + 8] - np.array([255, 0, 255])).max() < 40


def test_a_turn_stated_inside_the_stream_holds_until_the_next_key_frame(tmp_path):
    plain = make(tmp_path / "plain.h264").read_bytes()
    quarter_turn = b"\0\0\0\1\x06\x2f\x03\x08\x00\x09\x80"
    turned = plain.replace(b"\0\0\1\x65", quarter_turn + b"\0\0\1\x65", 1)
    (source := tmp_path / "in.h264").write_bytes(plain + turned + plain)
    sizes = [frame.size for frame in shown(source)]
    assert sizes == [(64, 48)] * 10 + [(48, 64)] * 10 + [(64, 48)] * 10


def test_pixels_that_change_shape_are_seen_unsqueezed(tmp_path):
    parts = [make(tmp_path / f"{sar}.ts", f"-vf setsar={sar}") for sar in (1, 2)]
    sizes = [frame.size for frame in shown(join(tmp_path / "in.ts", *parts))]
    assert sizes == [(64, 48)] * 10 + [(128, 48)] * 10


@pytest.mark.parametrize("container", ["mov", "mkv"])
def test_what_the_container_crops_away_stays_away(tmp_path, container):
    source = make(tmp_path / "in.mov", "-vf pad=96:64:24:8:black", look=WHITE)
    source = with_aperture(source, 64, 48, right=8)
    if container == "mkv":  # Only a recent FFmpeg, such as PyAV's, turns that into a PixelCrop.
        source = scenes.remux(source, tmp_path / "in.mkv")
    pictures = player.pictures(transcode(source, "out.mp4")[0], "gray")
    assert pictures.shape == (10, 48, 64, 1)
    assert pictures.min() > 230


def test_frames_that_an_edit_list_hides_stay_hidden(tmp_path):
    whole = make(tmp_path / "whole.mp4", "-vf 'drawbox=t=fill:enable=lt(n\\,5)'", look=WHITE)
    ffmpeg("-ss 0.2 -i", whole, "-c copy", source := tmp_path / "in.mp4")
    pictures = player.pictures(transcode(source, "out.ts")[0], "gray")
    assert (len(pictures), pictures.min() > 230) == (5, True)


@pytest.fixture(params=["libvpx", "libvpx-vp9"])
def half_clear(request, tmp_path):
    veil = "-vf format=yuva420p,drawbox=x=32:c=white@0:t=fill:replace=1 -auto-alt-ref 0"
    return make(tmp_path / "in.webm", veil, codec=f"-c:v {request.param} -b:v 1M", look=WHITE)


def test_webm_keeps_its_transparency(half_clear):
    output, inventory = transcode(half_clear, "out.webm")
    alpha = player.pictures(output, "rgba", "-c:v libvpx-vp9")[..., 3]
    assert (alpha[..., :28].min() > 250, alpha[..., 36:].max() < 5) == (True, True)
    assert "transparency" in inventory.kept
    assert len(shown(half_clear)[0].pictures()) == 2


def test_what_transparency_hid_does_not_show_without_it(half_clear):
    output, inventory = transcode(half_clear, "out.mp4")
    grey = player.pictures(output, "gray")
    assert (grey[:, :, :28].min() > 240, grey[:, :, 36:].max() < 10) == (True, True)
    assert "transparency" in inventory.removed


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
@pytest.mark.parametrize("stills", [1, 2])
def test_a_clip_is_taken_before_a_larger_still(tmp_path, name, stills):
    still = make(tmp_path / "still.mp4", size="128x96", seconds=stills / 25)
    clip = make(tmp_path / "clip.mp4")
    ffmpeg("-i", still, "-i", clip, "-map 0 -map 1 -c copy", tmp_path / name)
    assert player.pictures(transcode(tmp_path / name, "out.mp4")[0]).shape == (10, 48, 64, 3)


@pytest.mark.parametrize(
    "pixel_format", ["gray", "gray16le", "nv12", "yuyv422", "yuv411p", "pal8", "bgr0", "rgb48be"]
)
def test_any_pixel_format_keeps_its_colours(tmp_path, pixel_format):
    codec = f"-c:v rawvideo -pix_fmt {pixel_format}"
    source = make(tmp_path / "in.nut", codec=codec, look="color=0xb46c55:", seconds=0.08)
    colour = player.pictures(source).mean(axis=(0, 1, 2))
    assert shown(source)[0].rgb().mean(axis=(0, 1)) == pytest.approx(colour, abs=3)
    output, _ = transcode(source, "out.mp4")
    assert player.pictures(output).mean(axis=(0, 1, 2)) == pytest.approx(colour, abs=4)


def test_the_usual_frame_is_neither_converted_nor_left_to_the_garbage_collector(
    tmp_path, monkeypatch
):
    source = make(tmp_path / "in.mp4", "-g 1")
    fit, unchanged = layout.Layout.fit, []

    def watched(self, frame, aspect):
        unchanged.append(fit(self, frame, aspect) is frame)
        return frame

    monkeypatch.setattr(layout.Layout, "fit", watched)
    gc.collect()
    gc.disable()
    try:
        transcode(source, "out.mp4")
        in_cycles = [item for item in gc.get_objects() if "SideDataC" in type(item).__name__]
    finally:
        gc.enable()
    assert (unchanged, in_cycles) == ([True] * 10, [])


@pytest.mark.parametrize("name", ["in.mp4", "in.ts", "in.avi", "joined.ts"])
def test_any_frame_can_be_reached_by_its_number(tmp_path, name):
    source = make(tmp_path / name, "-g 8 -bf 2", seconds=1.6)
    source = join(source, source, source) if name == "joined.ts" else source
    frames = shown(source)
    index = FrameIndex(source, [round(1000 * (f.time_s - frames[0].time_s)) for f in frames])
    assert index.can_seek == (name in ("in.mp4", "in.ts"))
    for wanted in (0, 35, len(frames) - 1):
        reached = dict(index.frames_from(wanted))
        assert min(reached) > 0 or not (wanted and index.can_seek)
        np.testing.assert_array_equal(reached[wanted].rgb(), frames[wanted].rgb())
