import io
import subprocess

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from anonymizer.media.photo.page import Page
from anonymizer.media.photo.reader import Photo
from anonymizer.media.photo.tags import Tags
from anonymizer.media.photo.writer import encode
from anonymizer.media.source import open_source
from anonymizer.settings import Settings
from tests import scenes
from tests.anonymizer.media.photo.pictures import NOSE, PROFILE, RGB, exiftool, run, saved


def frames_of(file, mode="RGBA"):
    with Image.open(file) as image:
        frames = ImageSequence.Iterator(image)
        return [(np.asarray(frame.convert(mode)), frame.info.get("duration")) for frame in frames]


def ffmpeg(*arguments, **options):
    return subprocess.run(
        ["ffmpeg", "-v", "error", *arguments], capture_output=True, check=True, **options
    ).stdout


@pytest.mark.parametrize("muxer", ["gif", "apng"])
def test_repeated_frames_stay_apart(tmp_path, muxer):
    source = tmp_path / f"in.{muxer}"
    still = saved(tmp_path / "one.png")
    palette = (
        "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none" if muxer == "gif" else "null"
    )
    ffmpeg("-loop", "1", "-r", "10", "-t", "0.4", "-i", still, "-vf", palette, source)
    output = run(source, style="solid")
    assert [duration for _, duration in frames_of(output)] == [100] * 4
    raw = ffmpeg(
        "-i", output, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    frames = np.frombuffer(raw, np.uint8).reshape(4, *RGB.shape)
    assert all(scenes.is_hidden(frame, NOSE) for frame in frames)
    assert scenes.psnr(frames[:, :, 150:], RGB[:, 150:]) > 36


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
@given(seed=st.integers(0, 999), has_holes=st.booleans(), plays=st.integers(0, 3))
def test_any_animation_of_few_colours_comes_back_exactly(kind, seed, has_holes, plays):
    random = np.random.default_rng(seed)
    canvas, pages = np.full((13, 17, 4), 255, np.uint8), []
    for number in range(1, 6):
        (top, bottom), (left, right) = np.sort(random.integers(0, 18, (2, 2)))
        is_hole = has_holes and random.random() < 0.4
        canvas[top:bottom, left:right] = 0 if is_hole else (*random.integers(0, 256, 3), 255)
        pages.append(Page(canvas.copy(), "RGBA", duration_ms=10 * number, still=False))
    photo = Photo(kind, pages, [Tags()] * 5, plays=plays, encoder_options={"lossless": True})
    data = encode(photo, kind, "out")
    for page, (frame, duration) in zip(pages, frames_of(io.BytesIO(data)), strict=True):
        np.testing.assert_array_equal(frame * (frame[..., 3:] > 0), page.samples)
        assert duration == page.duration_ms
    assert Photo.read(data, "out").plays == plays


def test_a_gif_keeps_a_full_palette_of_near_colours():
    rgb = (100 + np.indices((4, 8, 8)).reshape(3, 16, 16).T).astype(np.uint8)
    data = encode(Photo("GIF", [Page(rgb, "RGB")], [Tags()]), "GIF", "out")
    np.testing.assert_array_equal(frames_of(io.BytesIO(data), "RGB")[0][0], rgb)


def test_an_apngs_poster_is_covered_and_stays_out_of_the_animation(tmp_path):
    rest = [Image.fromarray(rgb) for rgb in scenes.walk(3)[1:]]
    source = saved(tmp_path / "in.png", append_images=rest, default_image=True, duration=[50, 90])
    output = run(source)
    assert exiftool(output)["AnimationFrames"] == 2
    assert [scenes.is_hidden(rgb, NOSE) for rgb, _ in frames_of(output)] == [True] * 3


def test_a_heics_primary_picture_stays_so(tmp_path):
    others = [Image.fromarray(RGB[:, :width]) for width in (200, 160)]
    source = saved(tmp_path / "in.heic", append_images=others, primary_index=1)
    heif = pillow_heif.open_heif(run(source))
    assert ([picture.size[0] for picture in heif], heif.primary_index) == ([256, 200, 160], 1)
    assert all(scenes.is_hidden(np.asarray(picture), NOSE) for picture in heif)


def test_each_tiff_page_keeps_its_own_depth_and_tags(tmp_path):
    with tifffile.TiffWriter(source := tmp_path / "in.tif") as tiff:
        tiff.write(RGB, resolution=(300, 300), iccprofile=PROFILE)
        tiff.write(RGB[::4, ::4], subfiletype=1)
        tiff.write(RGB * np.uint16(257), resolution=(150, 150))
    with tifffile.TiffFile(run(source)) as tiff:
        found = [(page.bitspersample, page.resolution[0], page.iccprofile) for page in tiff.pages]
    assert found == [(8, 300, PROFILE), (16, 150, None)]


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_a_matte_has_the_inputs_size_pages_and_durations(tmp_path, suffix):
    rest = [Image.fromarray(rgb) for rgb in scenes.walk(3)[1:]]
    animation = saved(tmp_path / "in.gif", append_images=rest, duration=[50, 90, 200])
    source, coverage = open_source(animation, Settings()), np.zeros(RGB.shape[:2], np.uint8)
    with source.writing_matte(target := tmp_path / f"matte.{suffix}") as matte:
        for index, frame in enumerate(source.frames()):
            coverage[40:90] = np.arange(256) * (index == 2)
            matte.write(frame, coverage)
    greys, durations = zip(*frames_of(target, "L"), strict=True)
    np.testing.assert_array_equal(greys, [0 * coverage, 0 * coverage, coverage])
    assert suffix == "tif" or durations == (50, 90, 200)
