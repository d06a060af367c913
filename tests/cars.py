"""A drawn car, seen from behind, whose plate has a known place and number."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIZE, NUMBER = (480, 360), "KA 4738"
PLATE = np.array([178, 208, 302, 236])
FINE = 3  # It is drawn this much larger, for smooth edges.
PARTS = [
    ((0, 0, 480, 170), 0, "#9db4c8"),
    ((0, 170, 480, 360), 0, "#5c5c5e"),
    ((84, 286, 396, 320), 16, "#222224"),
    ((98, 250, 146, 312), 10, "#121212"),
    ((334, 250, 382, 312), 10, "#121212"),
    ((122, 58, 358, 170), 34, "#27405e"),
    ((140, 74, 340, 136), 18, "#161c22"),
    ((90, 142, 390, 282), 26, "#2d4a6c"),
    ((94, 160, 156, 190), 8, "#9c1616"),
    ((324, 160, 386, 190), 8, "#9c1616"),
    ((230, 162, 250, 182), 10, "#b9bcc0"),
    ((92, 250, 388, 284), 12, "#1c2028"),
    ((168, 200, 312, 242), 5, "#1b2c42"),
    (tuple(PLATE), 3, "#e6e6e0"),
    ((178, 208, 189, 236), 2, "#1c3fa0"),
]


def car(number=NUMBER):
    image = Image.new("RGB", (FINE * SIZE[0], FINE * SIZE[1]))
    draw = ImageDraw.Draw(image)
    for box, radius, colour in PARTS:
        draw.rounded_rectangle([FINE * side for side in box], FINE * radius, colour)
    font = ImageFont.load_default(FINE * 25)
    draw.text((FINE * 245, FINE * 222), number, "#141414", font, "mm", stroke_width=1)
    soft = image.filter(ImageFilter.GaussianBlur(1.5)).resize(SIZE, Image.Resampling.BOX)
    shading = np.linspace(1.05, 0.85, SIZE[1])[:, None, None]
    grain = np.random.default_rng(0).normal(0, 3, (*SIZE[::-1], 1))
    return (np.asarray(soft) * shading + grain).clip(0, 255).astype(np.uint8)


def drive(frames=8, number=NUMBER):
    """Frames, and the plate's box in each."""
    rgb, shifts = car(number), range(0, 4 * frames, 4)
    return [np.roll(rgb, x, axis=1) for x in shifts], [np.add(PLATE, (x, 0, x, 0)) for x in shifts]
