import numpy as np
import pytest

from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp


@pytest.mark.parametrize("scale", [0.5, 1.0, 2.2, 6.0])
def test_a_warp_samples_exactly_where_its_map_says(scale):
    ramp = np.tile(np.arange(200, dtype=np.float32), (200, 1))
    sampled = warp(ramp, np.array([[scale, 0, 20.0], [0, scale, 20.0]]), 16, 16)
    np.testing.assert_allclose(sampled[5], 20 + scale * np.arange(16), atol=0.05)


def test_overlap_of_boxes():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]])
    np.testing.assert_allclose(boxes.iou(others[0], others), [1, 1 / 3, 0])
