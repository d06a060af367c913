from contextlib import ExitStack, closing

import numpy as np
import pytest

from anonymizer.media.source import open_source
from anonymizer.settings import Settings
from tests import player
from tests.anonymizer.media.video.tools import make


def write_matte(source, matte_path, picture_path=None, fail=False):
    with closing(open_source(source, Settings(), picture_path)) as video, ExitStack() as stack:
        sink = picture_path and stack.enter_context(video.writing(picture_path, 1))
        matte = stack.enter_context(video.writing_matte(matte_path))
        for number, frame in enumerate(video.frames()):
            coverage = np.zeros(frame.size[::-1], np.uint8)
            coverage[16:48, 32 * number : 32 * number + 32] = 255
            if sink:
                sink.write(frame)
            matte.write(frame, coverage)
        if fail:
            raise KeyboardInterrupt
    return matte_path


@pytest.mark.parametrize("ending", ["mov", "mp4", "mkv"])
def test_a_matte_lines_up_with_its_source(tmp_path, ending):
    options = "-timecode 01:02:03;04 -color_range pc -vf setsar=2 -metadata title=Harbour"
    source = make(tmp_path / "in.mov", options, size="256x128", rate="30000/1001", seconds=0.1)
    matte = write_matte(source, tmp_path / f"matte.{ending}")
    picture = player.streams(matte)[0]
    assert (picture["width"], picture["height"], picture["r_frame_rate"]) == (
        256,
        128,
        "30000/1001",
    )
    assert picture["sample_aspect_ratio"] == "2:1"
    assert player.frame_times(matte) == pytest.approx(player.frame_times(source), abs=0.001)
    assert "01:02:03;04" in (player.tags(matte) | picture.get("tags", {})).values()
    assert b"Harbour" not in matte.read_bytes()
    for number, rgb in enumerate(player.pictures(matte).copy()):
        assert rgb[18:46, 16 * number + 3 : 16 * number + 13].min() >= 252
        rgb[14:50, max(16 * number - 3, 0) : 16 * number + 19] = 0
        assert rgb.max() <= 3


def test_a_matte_keeps_uneven_times_whatever_the_picture_is_written_to(tmp_path):
    times = "settb=1/1000,setpts=500+N*40+floor(N/2)*300"
    stalls = f"-vf {times} -fps_mode passthrough -enc_time_base 1/1000"
    source = make(tmp_path / "in.mkv", stalls, size="128x64", seconds=0.16)
    matte = write_matte(source, tmp_path / "matte.mov", tmp_path / "out.mxf")
    assert player.frame_times(matte) == player.frame_times(source) == [0.5, 0.54, 0.88, 0.92]


def test_a_failed_run_leaves_no_matte(tmp_path):
    source = make(tmp_path / "in.mp4")
    with pytest.raises(KeyboardInterrupt):
        write_matte(source, tmp_path / "matte.mov", fail=True)
    assert list(tmp_path.iterdir()) == [source]
