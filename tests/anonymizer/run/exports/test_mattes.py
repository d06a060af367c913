import shutil

import numpy as np
import pytest
from PIL import Image

from anonymizer import anonymize
from anonymizer.errors import OutputError
from tests import player, scenes

SOLID = {"style": "solid", "color": "ff00ff"}


def probe(path):
    fields = "stream=width,height,r_frame_rate,nb_read_frames:stream_tags=timecode"
    options = "-select_streams", "v", "-count_frames", "-show_entries", fields
    return player.probe(path, *options)["streams"]


def test_a_photos_matte_is_white_exactly_where_it_is_covered(portrait):
    out, matte = portrait.with_name("out.png"), portrait.with_name("matte.png")
    anonymize(portrait, out, matte=matte, zone="200,10,240,30", **SOLID)
    white = np.asarray(Image.open(matte))
    assert set(np.unique(white)) == {0, 255}
    assert white[70, 56] == white[20, 220] == 255
    np.testing.assert_array_equal(
        white == 255, (np.asarray(Image.open(out)) == (255, 0, 255)).all(2)
    )


def test_a_videos_matte_has_its_size_frames_rate_and_timecode(clip):
    source, matte = clip.with_name("in.mov"), clip.with_name("matte.mov")
    player.ffmpeg("-i", clip, "-an -r 30000/1001 -timecode 10:00:00;00", source)
    anonymize(source, matte=matte, detect_only=True)
    assert probe(matte) == probe(source)
    assert probe(matte)[0]["tags"] == {"timecode": "10:00:00;00"}
    frames = player.pictures(matte, "gray")
    assert frames[:, 60:80, 56:70].min() > 250
    assert frames[:, :, 200:].max() < 5
    assert len(list(clip.parent.iterdir())) == 3


def test_a_piped_photo_has_a_matte(portrait, start):
    process = start("-", "--detect-only", "--matte", matte := portrait.with_name("matte.png"))
    process.communicate(portrait.read_bytes())
    assert Image.open(matte).getpixel(scenes.nose_at(0)) == 255


def test_a_folders_mattes_mirror_it(tmp_path, clip, portrait):
    (card := tmp_path / "card/monday").mkdir(parents=True)
    shutil.move(clip, card)
    shutil.move(portrait, card)
    report = anonymize(card.parent, tmp_path / "out", matte=tmp_path / "mattes")
    mattes = [tmp_path / "mattes/monday" / name for name in ("in.mp4.mov", "in.png.png")]
    assert sorted((tmp_path / "mattes").rglob("*.*")) == mattes
    assert [file.matte for file in report.files] == list(map(str, mattes))
    assert len(scenes.read_video(mattes[0])) == 8


@pytest.mark.parametrize(("source", "name"), [("clip", "matte.png"), ("portrait", "matte.mov")])
def test_a_matte_of_the_wrong_kind_is_refused(request, source, name):
    path = request.getfixturevalue(source)
    with pytest.raises(OutputError, match=name):
        anonymize(path, matte=path.with_name(name))
    assert list(path.parent.iterdir()) == [path]
