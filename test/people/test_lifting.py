import numpy as np
import pytest

from recap_ros.people.lifting import apparent_scale
from recap_ros.people.result import COCO_JOINTS

STANDING = {"shoulder": (0.175, 0), "elbow": (0.175, 0.29), "wrist": (0.175, 0.54), "hip": (0.1, 0.494)}
REACHING = {**STANDING, "elbow": (0.175, 0.05), "wrist": (0.175, 0.05)}
BUST = {"shoulder": STANDING["shoulder"]}
BOX = np.array([200.0, 100, 400, 380])


@pytest.mark.parametrize(("joints", "scale"), [(STANDING, 160), (REACHING, 160), (BUST, 160), ({}, 400)])
def test_the_scale_survives_foreshortening_and_partial_views(joints, scale):
    pixels, scores = np.zeros((17, 2)), np.zeros(17)
    for name, point in joints.items():
        for side, sign in (("left", 1), ("right", -1)):
            index = COCO_JOINTS.index(f"{side}_{name}")
            pixels[index], scores[index] = 160 * np.multiply(point, (sign, 1)), 0.9
    assert apparent_scale(pixels, scores, BOX) == pytest.approx(scale, rel=0.02)
