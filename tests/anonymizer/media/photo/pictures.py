"""What the photo tests share."""

import json
import subprocess

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from anonymizer import anonymize
from tests import scenes

pillow_heif.register_heif_opener()

RGB, NOSE = scenes.walk(1)[0], scenes.nose_at(0)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SECRET = "somewhere-private"


def run(source, name=None, **options):
    target = source.with_name(name or f"out{source.suffix}")
    anonymize(source, target, **options)
    return target


def saved(path, image=None, **options):
    (image or Image.fromarray(RGB)).save(path, **options)
    return path


def shown(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def assert_only_the_face_changed(source, output):
    assert scenes.is_hidden(shown(output), NOSE)
    assert scenes.psnr(shown(output)[:, 150:], shown(source)[:, 150:]) > 36


def exiftool(path, *arguments):
    """What an independent reader finds, by tag name."""
    command = ["exiftool", "-json", "-n", *arguments, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


def account(source, name=None, **options):
    target = source.with_name(name or f"out{source.suffix}")
    return target, anonymize(source, target, **options).files[0]
