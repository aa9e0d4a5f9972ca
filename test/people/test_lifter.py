from dataclasses import replace

import numpy as np
import pytest

from hand_built import CAMERA
from posed import ANGLES, CAMERA_FROM_BODY, points_of, sighting_at
from recap_offline.synthetic.mesh import capsule
from recap_offline.synthetic.raster import rasterise
from recap_offline.synthetic.skeletons import skeletons
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.people.lifter import AVERAGE_HEIGHT, Lifter
from recap_ros.people.prior import PosePrior
from recap_ros.people.result import BONES, KEYPOINTS, Build
from recap_ros.people.skeleton import joint_states

IMAGE = np.zeros((480, 640, 3), np.uint8)
FISHEYE = Camera(640, 480, 300, 300, 320, 240, (0.05, 0, 0, 0), "equidistant")
RADII = {"shoulder": 0.055, "elbow": 0.04, "wrist": 0.03, "hand": 0.025, "hip": 0.08, "knee": 0.055, "ankle": 0.04}
WRIST = KEYPOINTS.index("left_wrist")
CHILD = points_of(camera_from_body=rigid(CAMERA_FROM_BODY[:3, :3], (0.1, 0.1, 1.8)), size=0.7)
WALL = 5.0


def depth_of(points, camera=CAMERA):
    """Rods along the bones, before a wall."""
    size = np.linalg.norm(points[5] - points[6]) / Build().shoulders
    depth = np.full((camera.height, camera.width), WALL, np.float32)
    for bone in BONES:
        rod = capsule(
            *points[[KEYPOINTS.index(name) for name in bone]], *(size * RADII[name.split("_")[1]] for name in bone)
        )
        depth = np.minimum(depth, rasterise(rod.vertices @ camera.matrix.T, rod.faces, camera.width, camera.height)[1])
    return depth


class Stage:
    def __init__(self):
        self.lifter, self.stamp = Lifter(), 0.0

    def show(self, points, depth=None, frames=1, seen=KEYPOINTS, camera=CAMERA, pose=None):
        for _ in range(frames):
            self.stamp += 1 / 30
            frame = Frame(IMAGE, camera, self.stamp, depth, pose)
            (person,) = self.lifter.update(frame, [sighting_at(points, seen, camera)])
        return person


@pytest.fixture
def stage():
    return Stage()


def miss(person, points, name="left_wrist"):
    return np.linalg.norm(person.keypoints[name].point - points[KEYPOINTS.index(name)])


def test_the_priors_intervals_are_honest():
    prior, drawn, covered = PosePrior(), skeletons(np.random.default_rng(123), 600), []
    for points, rays, seen in zip(drawn.points, drawn.rays, drawn.seen, strict=True):
        guess = prior(rays, seen)
        errors = np.abs(guess.ranges - np.log(np.linalg.norm(points, axis=1)))
        covered += list((errors < 1.645 * np.sqrt(guess.covariance.diagonal()))[seen])
    assert 0.85 < np.mean(covered) < 0.95


@pytest.mark.parametrize("camera", [CAMERA, FISHEYE])
@pytest.mark.parametrize("seen", [KEYPOINTS, KEYPOINTS[:11] + KEYPOINTS[17:]])
def test_without_depth_a_reaching_hand_is_nearer_than_its_body(stage, camera, seen):
    points = points_of() + (0.7, 0, 0)
    person = stage.show(points, seen=seen, camera=camera)
    assert (person.scale, list(person.keypoints)) == ("prior", list(seen))
    assert abs(person.distance - 2.6) < 1.645 * person.sigma < 0.6
    assert person.keypoints["left_wrist"].point[2] - person.distance == pytest.approx(points[WRIST, 2] - 2.6, abs=0.12)
    assert joint_states(person)["r_elbow"][0] == pytest.approx(ANGLES["r_elbow"], abs=0.3)
    outline = person.outlines["left_arm"]
    np.testing.assert_allclose(camera.project(outline.points), outline.pixels, atol=1e-3)
    assert outline.points[0, 2] - outline.points[2, 2] > 0.25


def test_a_configured_height_scales_the_metres(stage):
    unknown = stage.show(CHILD)
    stage.lifter.height = 0.7 * AVERAGE_HEIGHT
    known = stage.show(CHILD, frames=2)
    assert (known.scale, known.distance) == ("configured", pytest.approx(0.7 * unknown.distance, rel=0.01))
    assert known.sigma / known.distance < unknown.sigma / unknown.distance


@pytest.mark.parametrize(("shrink", "millimetres"), [(1, False), (2, True)])
def test_depth_with_holes_puts_joints_and_outlines_inside_the_arm(stage, shrink, millimetres):
    depth = depth_of(CHILD, CAMERA.resized(640 // shrink, 480 // shrink))
    depth[np.random.default_rng(0).random(depth.shape) < 0.3] = np.nan
    person = stage.show(CHILD, np.nan_to_num(1000 * depth).astype(np.uint16) if millimetres else depth, frames=5)
    assert (person.scale, person.keypoints["left_hand"].measured) == ("depth", True)
    assert max(miss(person, CHILD, f"right_{name}") for name in ("wrist", "hand")) < 0.04
    assert person.keypoints["right_wrist"].sigma < 0.05
    assert np.abs(person.outlines["left_arm"].points[:, 2] - CHILD[[5, 7, 9, 9, 7, 5], 2]).mean() < 0.06


def test_a_joint_in_a_hole_follows_its_neighbours_and_says_so(stage):
    depth, (u, v) = depth_of(CHILD), CAMERA.project(CHILD[KEYPOINTS.index("right_elbow")]).astype(int)
    depth[v - 12 : v + 12, u - 12 : u + 12] = np.inf
    person = stage.show(CHILD, depth)
    elbow, hand = person.keypoints["right_elbow"], person.keypoints["right_hand"]
    assert (elbow.measured, hand.measured) == (False, True)
    assert miss(person, CHILD, "right_elbow") < 1.645 * elbow.sigma
    assert elbow.sigma > hand.sigma


def test_the_build_and_the_joints_of_someone_at_rest_stay_as_they_are(stage):
    points = points_of()
    points = points.mean(0) + (points - points.mean(0)) * (1, 1.2, 1)
    settled, later = (stage.show(points, depth_of(points), frames=count) for count in (30, 60))
    assert later.build == settled.build
    np.testing.assert_allclose(*([*joint_states(person).values()] for person in (settled, later)), atol=1e-6)


def test_the_measured_size_outlasts_a_dropout_and_a_short_absence(stage):
    measured = stage.show(CHILD, depth_of(CHILD), frames=45)
    assert measured.build.forearm == pytest.approx(0.7 * Build().forearm, abs=0.03)
    later = stage.show(CHILD, frames=60)
    assert (later.scale, later.distance) == ("depth", pytest.approx(1.8, abs=0.08))
    assert later.sigma > measured.sigma
    stage.stamp += 2
    assert stage.show(CHILD).scale == "depth"
    stage.stamp += 6
    assert stage.show(CHILD).scale == "prior"


@pytest.mark.parametrize("metres", [0.0, 0.4, WALL])
def test_depth_of_something_else_is_not_taken_for_the_person(stage, metres):
    assert stage.show(points_of(), np.full((480, 640), metres), frames=3).scale == "prior"


def test_a_passer_bys_depth_does_not_move_the_person(stage):
    points = points_of()
    stage.show(points, depth_of(points), frames=20)
    hidden = stage.show(points, np.full((480, 640), 1.5), frames=30)
    assert hidden.distance == pytest.approx(2.6, abs=0.12)
    assert not any(keypoint.measured for keypoint in hidden.keypoints.values())


def test_a_size_that_was_measured_on_something_in_front_is_put_right(stage):
    points = points_of()
    assert stage.show(points, np.full((480, 640), 1.5), frames=5).distance < 2
    assert stage.show(points, depth_of(points), frames=60).distance == pytest.approx(2.6, abs=0.05)


def test_depth_places_a_lone_arm_and_then_the_body_that_follows_it(stage):
    points = points_of()
    alone = stage.show(points, depth_of(points), frames=90, seen=("left_elbow", "left_wrist", "left_hand"))
    assert (alone.scale, miss(alone, points, "left_hand")) == ("depth", pytest.approx(0, abs=0.04))
    assert stage.show(points, depth_of(points), frames=3).distance == pytest.approx(2.6, abs=0.05)


def test_noisy_depth_hardly_moves_someone_at_rest(stage):
    rng, depth = np.random.default_rng(0), depth_of(points_of(), CAMERA.resized(320, 240))
    people = [stage.show(points_of(), depth + rng.normal(0, 0.02)) for _ in range(60)]
    assert np.std([person.keypoints["right_hand"].point[2] for person in people[30:]]) < 0.004


def test_someone_at_rest_is_held_still_but_takes_the_depth_that_comes_late(stage):
    stage.show(CHILD, frames=25)
    depth, rng = depth_of(CHILD), np.random.default_rng(0)
    people = [stage.show(CHILD, depth + rng.normal(0, 0.01, depth.shape).astype(np.float32)) for _ in range(30)]
    wrists = np.array([person.keypoints["left_wrist"].point for person in people[-8:]])
    assert np.ptp(wrists, axis=0).max() < 1e-9
    assert np.linalg.norm(wrists[-1] - CHILD[WRIST]) < 0.04


def test_a_steady_approach_does_not_lag(stage):
    for step in range(24):
        points = points_of() - (0, 0, step / 30)
        person = stage.show(points, depth_of(points, CAMERA.resized(320, 240)))
    assert miss(person, points, "right_hand") < 0.02
    np.testing.assert_allclose(person.keypoints["right_hand"].velocity, (0, 0, -1), atol=0.15)


def test_a_still_person_has_no_velocity_before_a_moving_camera(stage):
    for step in range(12):
        fixed_from_camera = rigid(rotation_matrix((0, 0.02 * step, 0)), (0, 0, 0.06 * (step % 4)))
        points = apply(invert(fixed_from_camera), points_of())
        person = stage.show(points, depth_of(points), pose=fixed_from_camera)
    assert miss(person, points, "right_hand") < 0.02
    assert np.linalg.norm(person.keypoints["right_hand"].velocity) < 0.1


@pytest.mark.parametrize("seen", [(), ("nose",), ("left_wrist", "left_hand")])
@pytest.mark.parametrize("depth", [None, np.full((480, 640), 1.0)])
def test_hardly_any_joint_still_gives_finite_metres(stage, seen, depth):
    sighting = sighting_at(points_of(), seen)
    for pixels in (sighting.pixels, np.zeros((19, 2))):
        stage.stamp += 1 / 30
        (person,) = stage.lifter.update(Frame(IMAGE, CAMERA, stage.stamp, depth), [replace(sighting, pixels=pixels)])
        assert 0 < person.distance < 100
        assert 0 < person.sigma < 100
        assert np.isfinite(person.outlines["left_arm"].points).all()
