"""Writes a photo from an allow-list: its pages, and how to show them."""

from typing import IO

from PIL import Image

from anonymizer.errors import OutputError
from anonymizer.media.inventory import Inventory
from anonymizer.media.photo import deep_colour
from anonymizer.media.photo.page import Page
from anonymizer.media.photo.reader import ANIMATED, HEIC_REMEDY, Photo, has_heif

PAGED = {"TIFF", "HEIF"}
OPAQUE = {"JPEG", "PPM", "BMP"}
CMYK_CAPABLE = {"JPEG", "TIFF"}
QUALITY = 95


def save_photo(
    photo: Photo, file: IO[bytes], kind: str, name: str, inventory: Inventory, *, keep_tags: bool
) -> None:
    """`kind` is Pillow's name of the format, and `name` is what errors call the file."""
    first = photo.pages[0]
    if kind == "HEIF" and not has_heif():
        raise OutputError(f"{name}: {HEIC_REMEDY}")
    if len(photo.pages) > 1 and kind not in ANIMATED | PAGED:
        raise OutputError(f"{name}: {kind} cannot hold {len(photo.pages)} frames or pages")
    if kind in ANIMATED and len({page.size for page in photo.pages}) > 1:
        raise OutputError(f"{name}: {kind} cannot hold pages of different sizes")
    keeps_profile = first.mode != "CMYK" or kind in CMYK_CAPABLE
    options = photo.tags.options(inventory, keep_tags=keep_tags, keep_profile=keeps_profile)
    inventory.kept.insert(0, "{} ({}x{}, {})".format(kind, *first.size, first.mode))
    if deep_colour.write([page.samples for page in photo.pages], kind, file, options):
        return
    images = [_as_image(page, kind, inventory) for page in photo.pages]
    if kind in ("JPEG", "WEBP", "AVIF", "HEIF"):
        options["quality"] = QUALITY
    if kind == photo.format:
        options |= photo.encoder_options
    if len(images) > 1:
        options |= {"save_all": True, "append_images": images[1:]}
        if kind in ANIMATED:
            options["duration"] = [page.duration_ms for page in photo.pages]
        if kind == "GIF" and first.mode.endswith("A"):
            options["disposal"] = 2  # Or each frame would show through the next.
    try:
        images[0].save(file, kind, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise OutputError(f"{name}: cannot be written as {kind}: {error}") from error


def _as_image(page: Page, kind: str, inventory: Inventory) -> Image.Image:
    holds_depth = kind == "TIFF" or (kind in ("PNG", "PPM", "JPEG2000") and page.mode != "F")
    samples = page.samples if holds_depth and page.samples.shape[2] == 1 else page.eight_bit()
    if samples is not page.samples:
        inventory.warnings.append(f"{kind} is written with 8 bits a sample")
    image = page.image(samples)
    if page.mode == "CMYK" and kind not in CMYK_CAPABLE:
        return image.convert("RGB")
    if page.mode.endswith("A") and kind in OPAQUE:
        inventory.remove("transparency")
        # What the transparency hid must stay hidden.
        flat = Image.new(page.mode[:-1], image.size, "white")
        flat.paste(image, mask=image.getchannel("A"))
        return flat
    return image
