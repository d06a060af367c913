"""What mappers need: position, heading and time when asked for, and 360-degree marks always."""

import json
import struct
import subprocess
from fractions import Fraction

import av
import pytest

from anonymizer.media.video import gps
from tests import player
from tests.anonymizer.media.video.tools import SECRET, make, shown, transcode
from tests.player import ffmpeg

POSITION, MOMENT = "+48.8577+002.2950/", "2024-05-06T07:08:09.000000Z"
NMEA = "$GPRMC,070809.00,A,4851.462,N,00217.700,E,12.5,84.4,060524,,,A*6A"
SPHERE = b"""<rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<GSpherical:Spherical>true</GSpherical:Spherical><GSpherical:Stitched>true</GSpherical:Stitched>
<GSpherical:StitchingSoftware>somewhere-private</GSpherical:StitchingSoftware>
<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>
<GSpherical:StereoMode>top-bottom</GSpherical:StereoMode>
</rdf:SphericalVideo>"""


def exiftool(path):
    command = ["exiftool", "-json", "-n", "-ee", str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


@pytest.mark.parametrize("target", ["out.mp4", "out.mov", "out.mkv"])
def test_position_and_time_are_kept_and_nothing_that_names_anyone(tmp_path, target):
    values = {
        "com.apple.quicktime.location.ISO6709": POSITION,
        "location": POSITION + SECRET,
        "com.apple.quicktime.direction.facing": "84.4T",
        "creation_time": MOMENT,
        **dict.fromkeys(["com.apple.quicktime.location.name", "make", "artist", "date"], SECRET),
    }
    options = " ".join(f"-metadata {key}={value}" for key, value in values.items())
    source = make(tmp_path / "in.mov", f"{options} -movflags use_metadata_tags")
    output, inventory = transcode(source, target, keep_gps=True)
    tags = player.tags(output)
    assert tags["com.apple.quicktime.location.iso6709"] == POSITION
    assert tags["com.apple.quicktime.direction.facing"] == "84.4T"
    assert tags["creation_time"] == MOMENT
    assert SECRET.encode() not in output.read_bytes()
    assert "tags (artist, com.apple.quicktime.location.name, date, make)" in inventory.removed
    if target != "out.mkv":
        assert exiftool(output)["GPSLatitude"] == pytest.approx(48.8577, abs=1e-4)


@pytest.mark.parametrize("target", ["out.mp4", "out.mov", "out.mkv", "out.webm"])
def test_a_gps_log_in_subtitles_is_kept_without_its_other_words(tmp_path, target):
    drone = "2024-05-06 07:08:09.123 [latitude: 48.8577] [longitude: 2.2950]"
    cues = {
        "log": [f"{SECRET} {NMEA}", f"HOME(2.1,48.1) {drone} SN:{SECRET}"],
        "talk": [SECRET] * 2,
    }
    for name, (first, second) in cues.items():
        (tmp_path / f"{name}.srt").write_text(
            f"1\n00:00:00,000 --> 00:00:00,200\n{first}\n\n"
            f"2\n00:00:00,200 --> 00:00:00,400\n{second}\n"
        )
    parts = (make(tmp_path / "plain.mp4"), tmp_path / "log.srt", tmp_path / "talk.srt")
    inputs = [word for part in parts for word in ("-i", part)]
    ffmpeg(*inputs, "-map 0 -map 1 -map 2 -c copy -c:s mov_text", source := tmp_path / "in.mp4")
    output, inventory = transcode(source, target, keep_gps=True)
    lines = ffmpeg("-i", output, "-map 0:s -c:s text -f srt -").decode().splitlines()
    assert lines[1:3] == ["00:00:00,000 --> 00:00:00,200", NMEA]
    assert lines[5:7] == ["00:00:00,200 --> 00:00:00,400", drone]
    assert SECRET.encode() not in output.read_bytes()
    assert "subtitle track (stream 2)" in inventory.removed
    assert len(player.streams(transcode(source, target, overwrite=True)[0])) == 1


def entry(key, kind, body, size=1):
    return key + struct.pack(">cBH", kind, size, len(body) // size) + body + bytes(-len(body) % 4)


@pytest.mark.parametrize("target", ["out.mp4", "out.mov"])
def test_of_an_action_cameras_telemetry_only_gps_is_kept(tmp_path, target):
    fix = entry(b"SCAL", b"l", struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100), 4)
    fix += entry(b"GPS5", b"l", struct.pack(">5i", 488577000, 22950000, 35000, 0, 0), 20)
    name = SECRET.encode()
    device = entry(b"DVNM", b"c", name) + entry(b"STRM", b"\0", entry(b"FACE", b"c", name))
    device += entry(b"STRM", b"\0", entry(b"STNM", b"c", name) + fix)
    source = tmp_path / "in.mp4"
    with av.open(str(make(tmp_path / "plain.mp4"))) as plain, av.open(str(source), "w") as file:
        picture = file.add_stream_from_template(plain.streams[0])
        log = file.add_data_stream("bin_data")
        log.time_base, log.metadata["handler_name"] = Fraction(1, 1000), SECRET
        for packet in filter(lambda packet: packet.size, plain.demux()):
            packet.stream = picture
            file.mux(packet)
        packet = av.Packet(entry(b"DEVC", b"\0", device))
        packet.stream, packet.time_base = log, Fraction(1, 1000)
        packet.pts, packet.dts, packet.duration = 0, 0, 400
        file.mux(packet)
    output, inventory = transcode(source, target, keep_gps=True)
    assert exiftool(output)["GPSLatitude"] == pytest.approx(48.8577)
    assert name not in output.read_bytes()
    assert "GPS track (position, heading and time)" in inventory.kept
    assert "data track (stream 1)" in transcode(source, "out.ts", keep_gps=True)[1].removed


def test_camera_motion_fixes_become_text():
    least = b"\0\0\5\0" + struct.pack("<3d", 48.8577, 2.295, 35)
    full = b"\0\0\6\0" + struct.pack("<didd7f", 1e9, 3, 48.8577, 2.295, 35, *[0] * 6)
    text = b"[latitude: 48.8577000] [longitude: 2.2950000] [altitude: 35.00]"
    assert [gps.text_fixes(data) for data in (least, full, b"\0\0\2\0" + bytes(12))] == [
        text,
        text,
        b"",
    ]


@pytest.fixture
def panorama(tmp_path):
    """Marked as 360-degree cameras do it, with XML at the end of the track."""
    data = bytearray((path := make(tmp_path / "in.mp4")).read_bytes())
    body = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + SPHERE
    box = (4 + len(body)).to_bytes(4) + body
    for parent in (b"moov", b"trak"):
        start = data.rindex(parent) - 4
        size = int.from_bytes(data[start : start + 4])
        data[start : start + 4] = (size + len(box)).to_bytes(4)
    path.write_bytes(data[: start + size] + box + data[start + size :])
    return path


@pytest.mark.parametrize("target", ["out.mp4", "out.mov", "out.mkv", "out.webm"])
def test_360_degree_video_stays_marked(panorama, target):
    turned, _ = transcode(panorama, "turned.mp4")
    pose = b"prhd" + bytes(4)
    turned.write_bytes(turned.read_bytes().replace(pose + bytes(4), pose + (90 << 16).to_bytes(4)))
    output, inventory = transcode(turned, target)
    records = player.side_data(output)
    sphere = records["Spherical Mapping"]
    assert (sphere["projection"], sphere["yaw"]) == ("equirectangular", 90)
    assert records["Stereo 3D"]["type"] == "top and bottom"
    assert {"360-degree projection", "stereoscopic layout"} <= set(inventory.kept)
    assert SECRET.encode() not in turned.read_bytes()
    assert [frame.wraps for frame in shown(output)] == [True] * 10
    assert player.streams(output)[0].get("sample_aspect_ratio") == "1:1"


@pytest.mark.parametrize(("target", "codec"), [("out.mp4", None), ("out.mov", "prores_ks")])
def test_players_that_know_only_the_older_marks_find_those(panorama, target, codec):
    output, _ = transcode(panorama, target, codec=codec)
    facts = exiftool(output)
    assert (facts["ProjectionType"], facts["StereoMode"]) == ("equirectangular", "top-bottom")
    assert "Warning" not in facts
    assert len(player.pictures(output)) == 10


def test_marks_that_cannot_be_held_are_listed_as_removed(panorama):
    output, inventory = transcode(panorama, "out.ts")
    assert "360-degree projection" in inventory.removed
    assert not shown(output)[0].wraps
