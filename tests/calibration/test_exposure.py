from pathlib import Path

import numpy as np
import pytest

from anonymizer.core.regions import Kind
from benchmarks.fairness import Outcome, interval
from calibration.datasets.photo import LabelledPhoto
from calibration.exposure import Exposure


def test_a_stray_is_a_patch_that_touches_no_label_however_doubtful():
    truth = LabelledPhoto.from_boxes(Path(), [[0, 0, 30, 30], [40, 0, 50, 10]], [False, True])
    covered = np.zeros((40, 100), np.uint8)
    covered[:30, :30] = covered[:10, 40:50] = covered[:9, 70:79] = covered[20:29, 70:79] = 255
    summary = Exposure.of([(truth, covered)]).summary()
    assert (summary["faces"], summary["exposed"], summary["strays"]) == (1, 0, 2)


@pytest.mark.parametrize(("kind", "is_exposed"), [(Kind.FACE, False), (Kind.PLATE, True)])
def test_the_ends_of_a_plate_count_as_much_as_its_middle(kind, is_exposed):
    covered = np.zeros((40, 100), np.uint8)
    covered[:, 15:85] = 255
    truth = LabelledPhoto.from_boxes(Path(), [0, 0, 100, 40])
    assert Exposure.of([(truth, covered)], kind).exposed == [is_exposed]


def test_an_interval_is_wilsons_unless_the_misses_share_photos():
    def outcomes(misses, per_photo):
        return [Outcome(Path(str(n // per_photo)), 30, n < misses) for n in range(100)]

    assert interval(outcomes(0, 1)) == pytest.approx((0, 3.70), abs=0.01)
    assert interval(outcomes(10, 1))[1] == pytest.approx(17.44, abs=0.01)
    assert interval(outcomes(10, 10))[1] > 25
