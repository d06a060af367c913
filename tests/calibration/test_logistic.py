import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.logistic import calibrate
from tests.scenes import VECTORS


@pytest.mark.parametrize("case", VECTORS["calibration"], ids=lambda case: case["name"])
def test_masses_match_the_reference(case):
    masses = calibrate(case["scores"], case["labels"], case["queries"], case["weights"] or 1)
    np.testing.assert_allclose(masses, case["masses"], atol=1e-4)


def test_no_data_says_nothing():
    assert calibrate([], [], [0.5]).tolist() == [[0, 0, 1]]


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1))
def test_invariants(seed):
    rng = np.random.default_rng(seed)
    scores, queries, weights = rng.normal(size=8), rng.normal(0, 3, 5), rng.integers(1, 4, 8)
    labels = rng.normal(scores) > 0
    masses = calibrate(scores, labels, queries, weights)
    assert (masses > 0).all()
    np.testing.assert_allclose(masses.sum(axis=1), 1)
    for same in (
        calibrate(7 - 40 * scores, labels, 7 - 40 * queries, weights),
        calibrate(scores, ~labels, queries, weights)[:, [1, 0, 2]],
        calibrate(scores.repeat(weights), labels.repeat(weights), queries),
    ):
        np.testing.assert_allclose(same, masses, atol=1e-4)
