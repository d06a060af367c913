import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin

from anonymizer.errors import InputError, OutputError
from anonymizer.media.source import open_source
from anonymizer.settings import Settings
from tests import scenes
from tests.anonymizer.media.photo.pictures import (
    NOSE,
    PROFILE,
    RGB,
    SECRET,
    account,
    assert_only_the_face_changed,
    run,
    saved,
    shown,
)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *(
            (suffix, "RGB")
            for suffix in [
                "JPG",
                "png",
                "webp",
                "tif",
                "bmp",
                "avif",
                "heic",
                "jp2",
                "ppm",
                "gif",
                "tga",
            ]
        ),
        *(("jpg", mode) for mode in ["L", "CMYK"]),
        *(("png", mode) for mode in ["L", "LA", "P", "RGBA"]),
        ("tif", "CMYK"),
    ],
)
def test_formats_and_modes(tmp_path, suffix, mode):
    source = saved(tmp_path / f"in.{suffix}", Image.fromarray(RGB).convert(mode))
    output = run(source)
    assert_only_the_face_changed(source, output)
    with Image.open(source) as before, Image.open(output) as after:
        assert after.format == before.format
        assert after.mode == before.mode or before.mode == "P"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_comes_out_upright(tmp_path, suffix, orientation):
    stored, exif = Image.fromarray(RGB), Image.Exif()
    stored.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif[ExifTags.Base.Orientation] = orientation
    source = saved(tmp_path / f"in.{suffix}", ImageOps.exif_transpose(stored), exif=exif.tobytes())
    assert_only_the_face_changed(source, run(source, keep_metadata=True))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_the_profile_is_kept_and_private_data_only_on_request(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = SECRET
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: b"a preview"}
    source = saved(
        tmp_path / f"in.{suffix}", exif=exif.tobytes(), icc_profile=PROFILE, xmp=b"a preview"
    )
    plain, mapped = run(source), run(source, f"kept.{suffix}", keep_metadata=True)
    assert SECRET.encode() not in plain.read_bytes()
    assert b"a preview" not in plain.read_bytes() + mapped.read_bytes()
    with Image.open(plain) as without, Image.open(mapped) as kept:
        assert without.info["icc_profile"] == PROFILE
        assert not without.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        assert kept.getexif().get_ifd(ExifTags.IFD.GPSInfo) == {ExifTags.GPS.GPSLatitudeRef: "N"}


def test_a_jpegs_further_pictures_and_trailer_are_removed(tmp_path):
    source = saved(
        tmp_path / "in.jpg", format="MPO", save_all=True, append_images=[Image.fromarray(RGB)]
    )
    source.write_bytes(source.read_bytes() + SECRET.encode())
    data = run(source, keep_metadata=True).read_bytes()
    assert data.count(b"\xff\xd8\xff") == 1
    assert SECRET.encode() not in data


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif", "heic"])
def test_every_frame_or_page_is_covered(tmp_path, suffix):
    first, *rest = map(Image.fromarray, scenes.walk(3))
    source = saved(
        tmp_path / f"in.{suffix}", first, save_all=True, append_images=rest, duration=[50, 90, 200]
    )
    with Image.open(run(source)) as output:
        pages = [
            (np.asarray(page.convert("RGB")), page.info.get("duration"))
            for page in ImageSequence.Iterator(output)
        ]
    assert [scenes.is_hidden(rgb, scenes.nose_at(n)) for n, (rgb, _) in enumerate(pages)] == [
        True
    ] * 3
    assert suffix in ("tif", "heic") or [duration for _, duration in pages] == [50, 90, 200]
    with pytest.raises(OutputError, match="cannot hold 3 frames"):
        run(source, "one.jpg")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [slice(1), slice(3)])
def test_sixteen_bits_are_kept(tmp_path, suffix, channels):
    deep = RGB[..., ::-1][..., channels].astype(np.uint16) * 256 + 77
    cv2.imwrite(source := tmp_path / f"in.{suffix}", deep)
    result = np.atleast_3d(cv2.imread(run(source), cv2.IMREAD_UNCHANGED))
    np.testing.assert_array_equal(result[:, 150:], deep[:, 150:])
    assert scenes.is_hidden(result / 257, NOSE)


def test_transparency_is_kept_and_a_face_behind_it_is_covered(tmp_path):
    alpha = np.broadcast_to(np.arange(256, dtype=np.uint8) // 2, RGB.shape[:2])
    with Image.open(
        run(saved(tmp_path / "in.png", Image.fromarray(np.dstack([RGB, alpha]))))
    ) as output:
        np.testing.assert_array_equal(output.getchannel("A"), alpha)
        assert scenes.is_hidden(np.asarray(output), NOSE)


def test_a_face_drawn_in_the_transparency_is_covered(tmp_path):
    ink = np.dstack([np.zeros_like(RGB), 255 - cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)])
    with Image.open(run(saved(tmp_path / "in.png", Image.fromarray(ink)))) as output:
        assert scenes.is_hidden(np.asarray(output)[..., 3:], NOSE)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "gif"])
def test_a_truncated_photo_is_refused(tmp_path, suffix):
    source = saved(tmp_path / f"in.{suffix}")
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"in\.{suffix}"):
        run(source)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_an_absurd_size_is_refused_unread(portrait, side):
    data = bytearray(portrait.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    portrait.write_bytes(data)
    with pytest.raises(InputError, match="past the limit"):
        run(portrait)


def test_a_truncated_jpeg_can_be_salvaged(tmp_path):
    source = saved(tmp_path / "in.jpg")
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4])
    assert scenes.is_hidden(shown(run(source, salvage=True)), NOSE)


def test_a_pngs_gamma_is_kept_and_its_text_is_not(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 50_000))
    chunks.add_text("Author", SECRET)
    with Image.open(run(saved(tmp_path / "in.png", pnginfo=chunks))) as output:
        assert (output.info["gamma"], output.text) == (0.5, {})


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(tmp_path, options):
    whole, source = saved(tmp_path / "whole.jpg", **options), tmp_path / "in.jpg"
    source.write_bytes(whole.read_bytes()[:-2])
    output, report = account(source)
    assert_only_the_face_changed(whole, output)
    assert not report.warnings + report.removed


@pytest.mark.parametrize(
    ("options", "cut_at"), list(zip(JPEG_KINDS, [None, b"\xff\xc4", b"\xff\xd0"], strict=True))
)
def test_a_jpeg_that_lacks_any_more_is_not(tmp_path, options, cut_at):
    data = (source := saved(tmp_path / "in.jpg", **options)).read_bytes()
    source.write_bytes(data[: data.rindex(cut_at) if cut_at else -40])
    with pytest.raises(InputError, match="truncated"):
        run(source)
    assert "cut short" in account(source, salvage=True)[1].warnings[0]


def test_a_misnamed_photo_loses_nothing_to_its_name(tmp_path):
    see_through = Image.fromarray(np.dstack([RGB, np.full(RGB.shape[:2], 200, np.uint8)]))
    plain = saved(tmp_path / "plain.jpg", format="PNG")
    with (
        Image.open(run(saved(tmp_path / "in.jpg", see_through, format="PNG"))) as kept,
        Image.open(run(plain, "other.jpg")) as converted,
    ):
        assert (kept.format, kept.mode, converted.format) == ("PNG", "RGBA", "JPEG")


def test_a_raw_files_preview_is_not_taken_for_the_photo(tmp_path):
    source = saved(tmp_path / "in.tif", tiffinfo={ExifTags.Base.DNGVersion: b"\1\4\0\0"})
    with pytest.raises(InputError, match="camera raw"):
        run(source)


def test_an_avifs_crop_is_applied(tmp_path):
    data = bytearray(saved(tmp_path / "in.avif", icc_profile=PROFILE).read_bytes())
    listing = data.index(b"ipma") + 15
    data[listing + 3 : listing + 5] = (
        data[listing + 4],
        data[listing + 3] | 0x80,
    )  # Last, and vital.
    start = data.index(b"colrprof")  # A box that is large enough to be made into another.
    aperture = b"clap" + struct.pack(">8i", 200, 1, 140, 1, -28, 1, -10, 1)
    (tmp_path / "in.avif").write_bytes(data[:start] + aperture + data[start + len(aperture) :])
    result = shown(run(tmp_path / "in.avif", "out.png"))
    assert scenes.psnr(result[:, 150:], RGB[:140, 150:200]) > 30


def test_a_photo_is_parsed_once(portrait, monkeypatch):
    opened, real = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(a) or real(*a, **k))
    open_source(portrait, Settings()).close()
    assert len(opened) == 1


def test_a_full_standard_output_is_named_in_one_line(portrait, start):
    with open("/dev/full", "wb") as full:
        process = start(portrait, "-o", "-", stdout=full)
        (line,) = process.communicate()[1].decode().splitlines()
    assert "standard output: cannot be written: No space" in line
    assert process.returncode == 1
