import numpy as np
from scipy.spatial.transform import Rotation

from recap_ros.geometry.kinematics import BOX_EDGES, UNIT_CORNERS, Articulation
from recap_ros.geometry.transforms import apply, cross, facing, invert, quaternion, rigid


def test_a_lid_opens_upwards_and_a_drawer_slides_out():
    part = [(1, 1, 0.1), (0.5, 0, 0), (-0.5, 0, 0.1)]
    layout = np.array([[(1, 1, 0.1), (0, 0, 0), (0, 0, 0)], part, part])
    shape = Articulation(
        ("revolute", "prismatic"), np.array([(0, -1, 0), (1, 0, 0)]), layout, np.array([np.pi / 2, 0.3])
    )
    free_edges = shape.points(np.array([1, 2]), np.array([(0.5, 0, 0), (0.5, 0, 0)]))
    np.testing.assert_allclose(free_edges, [(-0.5, 0, 1.1), (0.8, 0, 0.1)], atol=1e-12)


def test_a_box_has_twelve_edges_of_unit_length():
    starts, ends = UNIT_CORNERS[BOX_EDGES.T]
    assert np.linalg.norm(ends - starts, axis=1).tolist() == [1.0] * 12


def test_transforms_agree_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(20):
        turn, points = Rotation.from_quat(rng.normal(size=4)), rng.normal(size=(4, 3))
        transform = rigid(turn.as_matrix(), points[0])
        np.testing.assert_allclose(apply(transform, points), turn.apply(points) + points[0])
        np.testing.assert_allclose(invert(transform) @ transform, np.eye(4), atol=1e-12)
        np.testing.assert_allclose(abs(np.dot(quaternion(transform), turn.as_quat())), 1)
        np.testing.assert_allclose(cross(points, points[1]), np.cross(points, points[1]), atol=1e-12)
        np.testing.assert_allclose(np.linalg.det(facing(points[2])), 1)
