import cv2
import numpy as np
import pytest

from recap_ros.geometry.camera import Camera
from recap_ros.objects.lens import MARGIN, Lens


@pytest.mark.parametrize("distortion", [(), (-0.25, 0.08, 0, 0, 0)])
@pytest.mark.parametrize("box", [(400, 300, 600, 460), (20, 20, 620, 460)])
def test_a_spot_in_the_crop_lies_on_the_ray_of_its_pixel(distortion, box):
    camera = Camera(640, 480, 500, 500, 320, 240, distortion)
    image = np.zeros((480, 640, 3), np.uint8)
    cv2.circle(image, (450, 330), 5, (255, 255, 255), -1)
    lens = Lens.around(camera.rays(np.array(box)[[[0, 1], [2, 1], [0, 3], [2, 3]]]))
    moments = cv2.moments(lens.crop(image, camera)[..., 0])
    spot = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(camera.project(lens.rays(spot)), (450, 330), atol=0.3)


def test_a_lens_leaves_its_margin_round_the_points():
    points = np.random.default_rng(0).normal((1, -0.5, 3), 0.2, (30, 3))
    lens = Lens.around(points)
    pixels = lens.camera.project(points @ lens.camera_from_lens)
    assert np.abs(pixels - 111.5).max() == pytest.approx(112 / MARGIN)
