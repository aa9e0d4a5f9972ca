import numpy as np
import pytest

from recap_offline.synthetic.mesh import plate
from recap_offline.synthetic.render import Light, Material, Surface, look_at, render
from recap_offline.synthetic.textures import flat
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, invert

CAMERA = Camera.from_fov(96, 72, 1.2)
POSE = look_at(np.array([1.0, 0.2, 0.6]), np.zeros(3))


@pytest.fixture(scope="module")
def rendering():
    white = Material(flat((200, 200, 200)))
    # The floor reaches behind the camera.
    surfaces = [Surface(plate(6, 6), white, 1), Surface(plate(0.3, 0.3, z=0.3), white, 2)]
    return render(surfaces, [Light(np.array([0, 0, 3.0]), np.ones(3), 0.2, 1.0)], CAMERA, POSE, flat((9, 9, 9)))


def test_depth_puts_each_pixel_on_its_surface(rendering):
    pixels = np.stack(np.meshgrid(np.arange(96), np.arange(72)), -1)
    heights = apply(POSE, CAMERA.rays(pixels) * rendering.depth[..., None])[..., 2]
    np.testing.assert_allclose(heights[rendering.labels == 1], 0, atol=1e-5)
    np.testing.assert_allclose(heights[rendering.labels == 2], 0.3, atol=1e-5)
    assert (rendering.labels[-1] == 1).all()
    assert (rendering.image[rendering.labels == 0] == 9).all()


def test_a_shadow_falls_under_the_plate(rendering):
    floor = np.array([(0, 0, 0), (0, 0.35, 0.0)])
    columns, rows = CAMERA.project(apply(invert(POSE), floor)).round().astype(int).T
    np.testing.assert_allclose(rendering.image[rows, columns, 0], (200 * 0.2**0.5, 200), atol=3)
