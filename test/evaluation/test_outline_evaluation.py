import numpy as np
import pytest

from recap_offline.evaluation.outlines import overlap, pixel_counts
from recap_ros.people.initialiser import PARTS


def rectangles(**named):
    return [(name, np.array([(a, b), (c, b), (c, d), (a, d)]) - 0.5) for name, (a, b, c, d) in named.items()]


def test_each_kind_counts_the_union_of_its_own_outlines_and_the_torso_ignores_arm_pixels():
    labels = np.zeros((10, 10), np.uint8)
    labels[:2], labels[2:5], labels[9] = (PARTS.index(part) for part in ("lower_arm", "torso", "upper_leg"))
    outlines = rectangles(left_arm=(0, 0, 4, 4), right_arm=(2, 2, 12, 6), torso=(0, 0, 10, 6))
    assert pixel_counts(outlines, labels).tolist() == [[8, 16 + 32 - 4, 20], [0, 0, 10], [30, 40, 30]]


def test_overlap_of_counts():
    assert overlap(2, 4, 8) == pytest.approx({"IoU": 0.2, "precision": 0.5, "recall": 0.25})
