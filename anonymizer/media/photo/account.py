"""Says what became of a photo's parts, from the header of the file that was written."""

from anonymizer.media.inventory import Inventory
from anonymizer.media.photo import deep
from anonymizer.media.photo.reader import PAGED, Photo, open_image
from anonymizer.media.photo.tags import Tags


def take_stock(photo: Photo, written: bytes, inventory: Inventory) -> None:
    before = [part for tags in photo.tags for part in tags.parts()]
    bits = max(page.bits for page in photo.pages)
    with open_image(written) as image:
        count = getattr(image, "n_frames", 1)
        inventory.kept.append(f"{image.format} ({image.width}x{image.height}, {image.mode})")
        after: set[str] = set()
        written_bits = 0
        for index in range(count if image.format in PAGED else 1):
            image.seek(index)
            after.update(Tags.of(image, written).parts())
            if image.has_transparency_data:
                after.add("transparency")
            written_bits = max(written_bits, deep.bits_of(image, written))
    if count > 1:
        inventory.kept.append(f"{count} {'pages' if image.format in PAGED else 'frames'}")
    if written_bits >= bits > 8:
        inventory.kept.append(f"{bits} bits a sample")
    elif bits > 8:
        inventory.warnings.append(f"written with {written_bits} bits a sample, not {bits}")
    if any(page.is_see_through for page in photo.pages):
        before.append("transparency")
    for part in dict.fromkeys(before):
        (inventory.kept if part in after else inventory.removed).append(part)
