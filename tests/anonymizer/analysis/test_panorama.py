import cv2
import numpy as np
import pytest

from anonymizer.media.photo.page import Page
from anonymizer.plan.decision import Decision
from anonymizer.render.renderer import Policy, render
from anonymizer.settings import Settings
from anonymizer.targets.catalogue import load_analyser
from tests import scenes

WIDTH, HEIGHT, SIDE = 1024, 512, 96
HEAD_RADIANS = 0.6


def sphere_with_head(longitude, latitude):
    """An equirectangular picture of an upright head in that direction, and where its face is."""
    lon = (np.arange(WIDTH) + 0.5) / WIDTH * 2 * np.pi - np.pi - np.radians(longitude)
    lat = np.pi / 2 - (np.arange(HEIGHT)[:, None] + 0.5) / HEIGHT * np.pi
    cos, sin = np.cos(np.radians(latitude)), np.sin(np.radians(latitude))
    depth = np.maximum(sin * np.sin(lat) + cos * np.cos(lat) * np.cos(lon), 1e-6)
    across = np.cos(lat) * np.sin(lon) / depth / HEAD_RADIANS
    down = (sin * np.cos(lat) * np.cos(lon) - cos * np.sin(lat)) / depth / HEAD_RADIANS
    x, y = (np.float32(SIDE * (offset + 0.5)).clip(-9, 999) for offset in (across, down))
    rgb = scenes.backdrop((WIDTH, HEIGHT))
    cv2.remap(scenes.head(SIDE), x, y, cv2.INTER_LINEAR, rgb, cv2.BORDER_TRANSPARENT)
    return rgb, np.hypot(across / 0.18, down / 0.22) < 1


@pytest.mark.parametrize("still", [True, False])
@pytest.mark.parametrize(
    "direction", [(180, 0), (177, 30), (40, 70), (175, -75), (0, -90), (0, 84)]
)
def test_a_face_across_the_seam_or_at_a_pole_is_covered(direction, still):
    rgb, is_face = sphere_with_head(*direction)
    page = Page(rgb, "RGB", still=still)
    page.wraps = True
    analysed = load_analyser(Settings()).analyse([page])
    list(render(analysed, Policy(Decision(3), "solid", (255, 0, 255))))
    painted = (rgb == (255, 0, 255)).all(axis=2)
    assert painted[is_face].mean() > 0.98
    assert painted.mean() < 0.3
