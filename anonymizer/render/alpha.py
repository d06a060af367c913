"""Transparency can draw a face, or its profile, as well as colour can."""

import numpy as np

from anonymizer.core.boxes import Flags
from anonymizer.core.canvas import Samples
from anonymizer.render.layout import Placing
from anonymizer.render.shapes import hidden

PLAIN_WITHIN = 0.01  # Of the range.


def cover_alpha(alpha: Samples, placing: Placing, chosen: Flags, peak: float) -> None:
    """Masks become opaque, unless a ramp or a straight edge merely runs on through them."""
    parts = placing.parts(alpha[..., 0])
    for part, shape, is_chosen in zip(parts, placing.shapes, chosen, strict=True):
        if is_chosen and part.min() < peak:
            under = hidden(*shape)
            plain = (part[:1].astype(np.float32) - part[0, 0] + part[:, :1])[under].clip(0, peak)
            runs_on = (np.abs(plain - part[under]) <= PLAIN_WITHIN * peak).all()
            part[under] = plain if runs_on else peak
