import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anonymizer.core.boxes import around
from anonymizer.core.regions import Moment, Regions
from anonymizer.plan.decision import Decision
from anonymizer.render.shapes import coverage

SIZE = np.array([320, 240])
SURE = 12
SHARES_IN_VIEW = st.tuples(st.floats(0.2, 1.2), st.floats(0.2, 1.2))


def covered(box, scale=1, still=False):
    regions = Regions.of(Moment(tuple(SIZE), still=still), box, SURE)
    return coverage(Decision(3, scale)(regions).masks, tuple(SIZE)) > 0


def oval(centre, extent):
    places = np.indices(SIZE).T + 0.5
    return np.square((places - centre) / (extent / 2)).sum(axis=2) < 1


@pytest.mark.parametrize("corner", [(0, 0), (0, 1), (1, 0), (1, 1)])
@given(st.floats(24, 600), SHARES_IN_VIEW, st.booleans())
def test_a_face_stays_covered_though_the_edge_cuts_its_box(corner, width, shares, still):
    extent = np.array([width, 1.3 * width])
    inset = np.minimum(np.subtract(shares, 0.5) * extent, SIZE / 2)
    centre = np.where(corner, SIZE - inset, inset)
    face, box = oval(centre, extent), around(centre, extent).clip(0, np.tile(SIZE, 2))
    assert (face & ~covered(box, still=still)).sum() <= 0.01 * face.sum()


def test_a_mask_does_not_narrow_towards_the_edge():
    assert covered([0, 60, 90, 180])[60:180, 0].all()
    assert not covered([100, 60, 190, 180])[60:180, 100].all()


@given(st.integers(-40, 280), st.integers(-40, 200), st.floats(1, 3), st.floats(0, 2))
def test_a_larger_mask_scale_uncovers_nothing(left, top, scale, more):
    box = [left, top, left + 60, top + 80]
    assert (covered(box, scale + more) >= covered(box, scale)).all()
