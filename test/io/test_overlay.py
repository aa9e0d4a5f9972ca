from dataclasses import replace

import numpy as np
import pytest

from hand_built import CAMERA, ear, laptop, person, scene
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid
from recap_ros.io.overlay import AXIS_COLOUR, CURVE_COLOUR, OUTLINE_COLOURS, draw_scene
from recap_ros.scene import Scene

BLACK = np.zeros((480, 640, 3), np.uint8)


@pytest.mark.parametrize("camera", [CAMERA, replace(CAMERA, distortion=(-0.3, 0, 0, 0, 0))])
def test_the_axis_and_the_arm_are_drawn_where_they_are(camera):
    overlay = draw_scene(BLACK, replace(scene(), camera=camera))
    u, v = camera.project(laptop().joints[0].origin).round().astype(int)
    np.testing.assert_allclose(overlay[v, u], AXIS_COLOUR, atol=12)
    np.testing.assert_allclose(overlay[200, 520], OUTLINE_COLOURS["left_arm"], atol=12)
    np.testing.assert_allclose(overlay[230, 505], np.multiply(OUTLINE_COLOURS["left_arm"], 0.35), atol=2)
    assert not overlay[400:].any()
    assert not BLACK.any()


def test_the_label_follows_the_angle_only_with_readings():
    item = laptop()
    other = replace(scene(), objects=(replace(item, joints=(replace(item.joints[0], position=1.0),)),))
    assert (draw_scene(BLACK, scene()) != draw_scene(BLACK, other)).any()
    assert (draw_scene(BLACK, scene(), readings=False) == draw_scene(BLACK, other, readings=False)).all()


def test_a_part_behind_the_camera_is_not_drawn():
    item = laptop()
    parts = tuple(replace(part, camera_from_part=rigid(None, (0, 0, -1))) for part in item.parts)
    overlay = draw_scene(BLACK, Scene(0, CAMERA, (replace(item, parts=parts, joints=()),)))
    assert not overlay[235:].any()


def test_a_tiny_image_with_everything_outside_it_shows_only_labels():
    tiny = Scene(0, Camera(8, 6, 500, 500, 320, 240), (laptop(),), (replace(person(), keypoints={}),))
    assert draw_scene(BLACK[:6, :8], tiny).any()


def test_a_users_outline_is_closed_only_where_its_model_says():
    overlay = draw_scene(BLACK, Scene(0, CAMERA, outlines=(ear(),)))
    assert tuple(overlay[90, 65]) == tuple(overlay[140, 65]) == CURVE_COLOUR
    assert not overlay[130, 65].any()
