import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile

from tests import player, scenes
from tests.anonymizer.media.photo.pictures import NOSE, RGB, account, exiftool, run

DEEP = RGB.astype(np.uint16) * 256 + np.random.default_rng(0).integers(
    256, size=RGB.shape, dtype="u2"
)
ALPHA = np.broadcast_to(np.linspace(65535, 900, 256).astype(np.uint16), RGB.shape[:2])
PREMULTIPLIED = np.dstack([DEEP * (ALPHA[..., None] / 65535), ALPHA]).astype(np.uint16)
INKS = np.dstack([65535 - DEEP, np.zeros_like(ALPHA)])


def decoded(path, layout="rgb48le"):
    raw = player.ffmpeg("-i", path, f"-pix_fmt {layout} -f rawvideo -")
    return np.frombuffer(raw, "<u2").reshape(*RGB.shape[:2], -1)


@pytest.mark.parametrize(
    ("samples", "layout"),
    [
        (DEEP, {"planarconfig": "separate", "compression": "lzw"}),
        (DEEP, {"tile": (64, 64), "byteorder": ">", "compression": "zlib"}),
        (DEEP >> 4, {}),
        (PREMULTIPLIED, {"extrasamples": ["assocalpha"]}),
        (np.dstack([DEEP, ALPHA]), {"extrasamples": ["unassalpha"], "planarconfig": "separate"}),
        (INKS, {"photometric": "separated"}),
        (RGB, {"planarconfig": "separate"}),
    ],
)
def test_a_tiff_of_any_layout_keeps_its_samples(tmp_path, samples, layout):
    stored = np.moveaxis(samples, -1, 0) if "planarconfig" in layout else samples
    options = {"photometric": "rgb", "resolution": (300, 300)} | layout
    tifffile.imwrite(source := tmp_path / "in.tif", stored, **options)
    result = tifffile.imread(output := run(source))
    np.testing.assert_array_equal(result[:, 150:], samples[:, 150:])
    assert scenes.is_hidden(result * (255 / samples[..., :3].max()), NOSE)
    before, after = (exiftool(path, "-ExtraSamples", "-XResolution") for path in (source, output))
    assert [*after.values()][1:] == [*before.values()][1:]


def test_a_deep_tiff_in_which_zero_is_white_is_not_turned_negative(tmp_path):
    tifffile.imwrite(source := tmp_path / "in.tif", 65535 - DEEP[..., 1], photometric="miniswhite")
    np.testing.assert_array_equal(decoded(run(source), "gray16le")[:, 150:], DEEP[:, 150:, 1:2])


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_deep_tiff_is_turned_upright(tmp_path, orientation):
    stored = np.rot90(DEEP, {3: 2, 6: 1}[orientation])
    tifffile.imwrite(source := tmp_path / "in.tif", stored, extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(decoded(run(source))[:, 150:], DEEP[:, 150:])


@pytest.mark.parametrize("suffix", ["png", "jp2", "ppm"])
def test_lossless_formats_keep_sixteen_bits(tmp_path, suffix):
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (suffix == "jp2")
    cv2.imwrite(source := tmp_path / f"in.{suffix}", DEEP[..., ::-1], lossless)
    output, report = account(source)
    before, after = (cv2.imread(path, cv2.IMREAD_UNCHANGED) for path in (source, output))
    np.testing.assert_array_equal(after[:, 150:], before[:, 150:])
    assert scenes.is_hidden(after / 257, NOSE)
    assert "16 bits a sample" in report.kept


def test_a_deep_grey_png_keeps_its_transparency(tmp_path):
    samples = np.dstack([DEEP[..., 1], ALPHA])
    (source := tmp_path / "in.png").write_bytes(imagecodecs.png_encode(samples))
    np.testing.assert_array_equal(decoded(run(source), "ya16le")[:, 150:], samples[:, 150:])


@pytest.mark.parametrize(
    ("suffix", "bits"), [("avif", 8), ("avif", 10), ("avif", 12), ("heic", 10), ("heic", 12)]
)
def test_hdr_keeps_its_depth_and_transfer(tmp_path, suffix, bits):
    source = tmp_path / f"in.{suffix}"
    if suffix == "avif":
        samples = RGB if bits == 8 else DEEP >> 16 - bits
        options = {"bitspersample": bits, "primaries": 9, "transfer": 16, "matrix": 9, "speed": 10}
        source.write_bytes(imagecodecs.avif_encode(samples, 90, **options))
    else:
        codes = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9}
        heif = pillow_heif.from_bytes("RGB;16", scenes.SIZE, DEEP.tobytes())
        heif.save(source, bit_depth=bits, quality=90, full_range_flag=1, **codes)
    output, report = account(source)
    found = exiftool(output)
    assert (found["ColorPrimaries"], found["TransferCharacteristics"]) == (9, 16)
    assert found["ImagePixelDepth"] == f"{bits} {bits} {bits}"
    assert not report.removed + report.warnings
    result = cv2.imread(run(output, "again.png"))[..., ::-1]
    assert scenes.psnr(result[:, 150:], RGB[:, 150:]) > 35


def test_depth_that_the_output_cannot_hold_is_not_called_kept(tmp_path):
    cv2.imwrite(source := tmp_path / "in.png", DEEP)
    _, report = account(source, "out.jpg")
    assert (report.kept[1:], report.warnings) == ([], ["written with 8 bits a sample, not 16"])
