"""Small canvases in every coding, and masks that fall anywhere on or off them."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from anonymizer.core.canvas import BT709, Canvas, Coding
from anonymizer.core.masks import Masks, Shape
from anonymizer.render.painter import Painter

WIDTH, HEIGHT = 96, 64
STYLES = ["blur", "pixelate", "solid"]
MAGENTA = (255, 0, 255)
FULL, HALF = (HEIGHT, WIDTH), (HEIGHT // 2, WIDTH // 2)


def yuv(bits, full_range=False):
    return Coding.yuv(bits, full_range=full_range, matrix=BT709)


# A coding, a sample type, and the shape of each plane.
FORMATS = {
    "rgb": (Coding.rgb(255), "u1", [(*FULL, 3)]),
    "rgb48": (Coding.rgb(65535), "u2", [(*FULL, 3)]),
    "reduced rgb": (Coding.rgb(255), "u1", [(23, 35, 3)]),
    "gbrp": (Coding.rgb(255, order=(1, 2, 0)), "u1", [(*FULL, 1)] * 3),
    "grey": (Coding.grey(255), "u1", [(*FULL, 1)]),
    "grey int32": (Coding.grey(100_000), "i4", [(*FULL, 1)]),
    "grey float": (Coding.grey(1), "f4", [(*FULL, 1)]),
    "cmyk": (Coding.cmyk(), "u1", [(*FULL, 4)]),
    "420": (yuv(8), "u1", [(*FULL, 1), (*HALF, 1), (*HALF, 1)]),
    "411": (yuv(8), "u1", [(*FULL, 1), (HEIGHT, 24, 1), (HEIGHT, 24, 1)]),
    "422 10-bit": (yuv(10, True), "u2", [(*FULL, 1), (HEIGHT, 48, 1), (HEIGHT, 48, 1)]),
    "anamorphic 420": (yuv(8), "u1", [(HEIGHT, 68, 1), (32, 34, 1), (32, 34, 1)]),
}

boxes = st.builds(
    lambda x, y, width, height: [x, y, x + width, y + height],
    *[st.integers(-30, 90)] * 2,
    *[st.integers(1, 50) | st.integers(1, 200)] * 2,
)


def masks_of(shapes=tuple(Shape)):
    rows = st.lists(st.tuples(boxes, st.sampled_from(shapes)), min_size=1, max_size=4)
    return rows.map(lambda rows: Masks.of(*zip(*rows, strict=True)))


def noisy(name, seed=0):
    coding, sample, shapes = FORMATS[name]
    random = np.random.default_rng(seed)
    planes = [random.uniform(0, coding.peak, shape).astype(sample) for shape in shapes]
    return Canvas(planes, coding, WIDTH, HEIGHT)


def plain(name, rgb):
    canvas = noisy(name)
    values = iter(canvas.coding.from_rgb(np.divide(rgb, 255)))
    for plane in canvas.planes:
        for channel in np.moveaxis(plane, 2, 0):
            channel[:] = next(values) + 0.5 * (plane.dtype.kind != "f")
    return canvas


def covered(canvas, masks, style, rgb=MAGENTA):
    copy = replace(canvas, planes=[plane.copy() for plane in canvas.planes])
    Painter(style, rgb).cover(copy, masks, 0)
    return copy


def under(name, masks):
    """For each plane, the samples that a solid cover replaces."""
    first, second = (covered(plain(name, rgb), masks, "solid") for rgb in ([9] * 3, (0, 200, 0)))
    return [(a == b).all(axis=2) for a, b in zip(first.planes, second.planes, strict=True)]


def as_rgb(canvas):
    """Each displayed pixel takes the samples at its centre."""
    channels = []
    for plane in canvas.planes:
        rows = ((np.arange(HEIGHT) + 0.5) * plane.shape[0] / HEIGHT).astype(int)
        columns = ((np.arange(WIDTH) + 0.5) * plane.shape[1] / WIDTH).astype(int)
        channels.append(plane[rows][:, columns])
    return 255 * canvas.coding.to_rgb(np.dstack(channels).astype(float))


def paint(rgb, masks, style="blur", painter=None, time_s=0):
    rgb = np.array(rgb, np.uint8)
    canvas = Canvas([rgb], Coding.rgb(255), *rgb.shape[1::-1])
    (painter or Painter(style, MAGENTA)).cover(canvas, masks, time_s)
    return rgb.astype(int)
