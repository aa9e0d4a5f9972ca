import numpy as np
import pytest

from recap_ros.geometry.camera import Camera
from recap_ros.people.body import Body
from recap_ros.people.limb import as_complex
from recap_ros.people.report import depth_of
from recap_ros.people.result import COCO_JOINTS

STANDING = {"shoulder": (0.175, 0, 0), "elbow": (0.175, 0.29, 0), "wrist": (0.175, 0.54, 0), "hip": (0.1, 0.494, 0)}
REACHING = {**STANDING, "elbow": (0.175, 0.05, -0.285), "wrist": (0.175, 0.05, -0.535)}
BUST = {"shoulder": STANDING["shoulder"]}
PINHOLE = Camera.guess(640, 480)
FISHEYE = Camera(640, 480, 300, 300, 320, 240, (0.05, 0, 0, 0), "equidistant")


def body(joints, camera, place):
    points, scores = np.zeros((17, 3)), np.zeros(17)
    for name, point in joints.items():
        for side, sign in (("left", 1), ("right", -1)):
            index = COCO_JOINTS.index(f"{side}_{name}")
            points[index], scores[index] = np.multiply(point, (sign, 1, 1)), 0.9
    return Body(0.9, np.array([200.0, 100, 400, 400]), 8, as_complex(camera.project(points + place)), scores, {})


@pytest.mark.parametrize("camera", [PINHOLE, FISHEYE])
@pytest.mark.parametrize("joints", [STANDING, REACHING, BUST])
def test_depth_survives_foreshortening_partial_views_and_distortion(camera, joints):
    assert depth_of(body(joints, camera, (0.8, -0.2, 2.5)), camera) == pytest.approx(2.5, rel=0.02)


def test_without_a_bone_the_box_gives_a_finite_depth():
    assert 0.5 < depth_of(body({}, PINHOLE, (0, 0, 1)), PINHOLE) < 3
