"""Colours that the stream's own tags do not describe: ICC profiles and Dolby Vision."""

import re

import av
import numpy as np
import pytest
from PIL import Image, ImageCms

from anonymizer.errors import InputError
from anonymizer.media.video.marks import side_data
from tests import player
from tests.anonymizer.media.video.tools import make, tone, transcode

# A table can make a profile far longer than the rest of a file's header.
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(70_000)
HEVC = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params log-level=none"
SLICE = re.compile(rb"\x00\x00\x01[\x00-\x2a]\x01.*?(?=\x00?\x00\x00\x01|\Z)", re.DOTALL)
DOLBY_UNIT = bytes.fromhex("000001 7c01 19" + "01" * 8 + "80")


def profile_of(path):
    with av.open(path) as video:
        return side_data(next(video.decode(video=0))).get("ICC_PROFILE")


@pytest.fixture
def profiled(tmp_path):
    Image.new("RGB", (64, 48), "teal").save(still := tmp_path / "a.jpg", icc_profile=PROFILE)
    inputs = ("-loop 1 -t 0.4 -i", still, f"-f lavfi -i '{tone(440)}'")
    player.ffmpeg(*inputs, "-c:v copy -c:a aac", source := tmp_path / "in.mov")
    return source


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", None), ("a.mov", "prores_ks")])
def test_an_icc_profile_is_kept_from_the_stream_and_from_the_container(profiled, name, codec):
    once, _ = transcode(profiled, name, codec=codec)
    twice, inventory = transcode(once, f"again-{name}")
    assert profile_of(once) == profile_of(twice) == PROFILE
    assert "ICC profile" in inventory.kept
    assert "ICC profile" not in inventory.removed
    assert [stream["codec_type"] for stream in player.streams(twice)] == ["video", "audio"]
    assert np.abs(player.pictures(twice) - (0.0, 128, 128)).max() < 16


def test_an_icc_profile_is_listed_as_removed_where_the_container_has_no_place_for_it(profiled):
    output, inventory = transcode(profiled, "out.mkv")
    assert profile_of(output) is None
    assert "ICC profile" in inventory.removed


def with_dolby_vision(path, options=""):
    stream = make(path, options, codec=HEVC).read_bytes()
    path.write_bytes(SLICE.sub(lambda found: found[0] + DOLBY_UNIT, stream))
    return path


def test_dolby_vision_over_a_base_that_players_know_leaves_that_base(tmp_path):
    source = with_dolby_vision(tmp_path / "in.hevc", "-colorspace bt2020nc -color_trc smpte2084")
    output, inventory = transcode(source, "out.mp4")
    assert inventory.removed.count("Dolby Vision layer") == 1
    assert player.streams(output)[0]["color_transfer"] == "smpte2084"


def test_dolby_vision_without_such_a_base_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"in\.hevc: .*profile 5"):
        transcode(with_dolby_vision(tmp_path / "in.hevc"), "out.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["in.hevc"]
