import math

import numpy as np
import pytest

from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera

DISTORTIONS = [
    ((), "plumb_bob"),
    ((-0.28, 0.09, 0.001, -0.002, 0.0), "plumb_bob"),
    ((0.5, -0.2, 0.001, 0.0, 0.01, 0.8, -0.1, 0.02), "rational_polynomial"),
    ((0.02, -0.01, 0.0, 0.0), "equidistant"),
]


@pytest.mark.parametrize(("distortion", "model"), DISTORTIONS)
def test_rays_project_back_to_their_pixels(distortion, model):
    camera = Camera(640, 480, 500, 510, 315, 245, distortion, model)
    pixels = np.random.default_rng(0).uniform(0, (640, 480), (5, 20, 2))
    np.testing.assert_allclose(camera.project(3 * camera.rays(pixels)), pixels, atol=0.01)


def test_points_outside_the_view_do_not_fold_back_into_the_image():
    camera = Camera(640, 480, 420, 420, 320, 240, (-0.35, 0.12, 0, 0, -0.02))
    columns = camera.project(np.c_[np.geomspace(0.1, 1000, 200), np.zeros(200), np.ones(200)])[:, 0]
    assert (np.diff(columns) > 0).all()


def test_an_equidistant_camera_without_coefficients_maps_angles_to_pixels():
    camera = Camera(640, 480, 300, 300, 320, 240, (0, 0, 0, 0), "equidistant")
    np.testing.assert_allclose(camera.project(np.array([1.0, 0, 1])), (320 + 300 * math.pi / 4, 240))


@pytest.mark.parametrize("model", ["equidistant", "plumb_bob"])
def test_coefficients_typed_as_integers_mean_the_same(model):
    whole, real = (Camera(640, 480, 300, 300, 320, 240, (one, 0, 0, 0), model) for one in (1, 1.0))
    point, pixel = np.array([0.3, 0.1, 1]), np.array([400.0, 300])
    np.testing.assert_array_equal(whole.project(point), real.project(point))
    np.testing.assert_array_equal(whole.rays(pixel), real.rays(pixel))


def test_the_field_of_view_reaches_the_outer_edge_of_the_last_pixel():
    np.testing.assert_allclose(Camera.from_fov(100, 50, math.pi / 2).project(np.array([1.0, 0, 1])), (99.5, 24.5))


@pytest.mark.parametrize("values", [(0, 500, 1, 1), (500, 500, math.nan, 1), (500, 500, 1, 1, (0.1, 0.2))])
def test_impossible_intrinsics_are_refused(values):
    with pytest.raises(RecapError):
        Camera(640, 480, *values)
