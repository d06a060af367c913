import struct
import subprocess

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from anonymizer.media.photo import xmp
from anonymizer.media.photo.chunks import png_chunk
from anonymizer.media.source import open_source
from anonymizer.settings import Settings
from tests.anonymizer.media.photo.pictures import RGB, SECRET, account, exiftool, run, saved

POSITION = {
    "GPSLatitude": 48.5,
    "GPSLongitude": 2.25,
    "GPSImgDirection": 271,
    "PoseHeadingDegrees": 271,
}
TIME = {"DateTimeOriginal": "2024:05:06 07:08:09"}
PANORAMA = {"ProjectionType": "equirectangular", "FullPanoWidthPixels": 256}
NAMES = dict.fromkeys(
    ["Artist", "Model", "SerialNumber", "GPSAreaInformation", "Creator", "CaptureSoftware"], SECRET
)


def tagged(path, **tags):
    assignments = [f"-{name}={value}" for name, value in tags.items()]
    subprocess.run(["exiftool", "-q", "-n", "-overwrite_original", *assignments, path], check=True)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "in.jpg",
        "in.png",
        "in.webp",
        "in.tif",
        "in.heic",
        "in.avif",
        "deep.png",
        "deep.tif",
        "deep.avif",
        "moving.webp",
    ],
)
def test_position_is_kept_on_request_panoramas_always_and_names_never(tmp_path, name):
    if name.startswith("deep"):
        depth = [cv2.IMWRITE_AVIF_DEPTH, 10] * name.endswith("avif")
        cv2.imwrite(tmp_path / name, RGB * np.uint16(4 if depth else 257), depth)
    else:
        more = [Image.fromarray(RGB[::-1])] * name.startswith("moving")
        saved(tmp_path / name, append_images=more)
    source = tagged(tmp_path / name, **POSITION, **TIME, **PANORAMA, **NAMES)
    for keep_gps, expected in [(False, PANORAMA), (True, PANORAMA | POSITION | TIME)]:
        output, report = account(source, keep_gps=keep_gps, overwrite=True)
        found = exiftool(output)
        assert {
            k: found[k] for k in found.keys() & (POSITION | TIME | PANORAMA | NAMES)
        } == expected
        assert "Warning" not in found
        assert SECRET.encode() not in output.read_bytes()
        assert "panorama tags" in report.kept
        assert {"GPS position", "capture time"} <= set(report.kept if keep_gps else report.removed)
        assert {"EXIF tags", "XMP"} <= set(report.removed)
    assert exiftool(run(source, keep_metadata=True, overwrite=True))["Artist"] == SECRET


def test_what_a_format_cannot_hold_is_listed_as_removed(tmp_path):
    source = tagged(saved(tmp_path / "in.jpg", dpi=(300, 300)), **POSITION, Artist=SECRET)
    _, report = account(source, "out.gif", keep_metadata=True)
    assert report.kept[1:] == []
    assert {"resolution", "GPS position", "EXIF tags"} <= set(report.removed)


def test_a_deep_png_keeps_its_colour_tags_and_resolution(tmp_path):
    chunks = {b"cICP": bytes([9, 16, 0, 1]), b"gAMA": struct.pack(">I", 50_000)}
    chunks |= {b"pHYs": struct.pack(">IIB", 11811, 11811, 1), b"cLLI": bytes(range(8))}
    data = cv2.imencode(".png", RGB * np.uint16(257))[1].tobytes()
    inserted = [png_chunk(*chunk) for chunk in chunks.items()]
    (source := tmp_path / "in.png").write_bytes(b"".join([data[:33], *inserted, data[33:]]))
    output, report = account(source)
    assert all(chunk in output.read_bytes() for chunk in inserted)
    assert exiftool(output, "-validate")["Validate"] == "0 0 0"
    assert {"colour tags", "resolution", "HDR levels"} <= set(report.kept)


def test_a_jpeg_in_adobe_rgb_still_says_so(tmp_path):
    source = tagged(
        saved(tmp_path / "in.jpg"), **{"EXIF:ColorSpace": 65535}, InteropIndex="R03", Model=SECRET
    )
    found = exiftool(run(source))
    assert (found["ColorSpace"], found["InteropIndex"], found.get("Model")) == (65535, "R03", None)


def test_map_coordinates_are_a_position(tmp_path):
    tags = [(33550, "d", 3, (0.5, 0.5, 0)), (33922, "d", 6, (0, 0, 0, 400, 500, 0))]
    tifffile.imwrite(source := tmp_path / "in.tif", RGB, extratags=tags)
    assert "ModelTiePoint" not in exiftool(run(source))
    assert exiftool(run(source, "map.tif", keep_gps=True))["ModelTiePoint"] == "0 0 0 400 500 0"


@pytest.mark.parametrize(
    ("tags", "wraps"),
    [
        ({"Model": SECRET}, False),
        (PANORAMA, True),
        (PANORAMA | {"CroppedAreaImageWidthPixels": 256}, True),
        (PANORAMA | {"CroppedAreaImageWidthPixels": 180}, False),
    ],
)
def test_only_a_full_circle_wraps(tmp_path, tags, wraps):
    (page,) = open_source(tagged(saved(tmp_path / "in.jpg"), **tags), Settings()).frames()
    assert page.wraps == wraps


def test_free_text_under_an_allowed_name_is_dropped():
    pitch = {xmp.GPANO + "PosePitchDegrees": "-1.5"}
    assert xmp.read(xmp.write(pitch | {xmp.GPANO + "ProjectionType": SECRET})) == (pitch, True)
