from dataclasses import replace

import numpy as np
import pytest

from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rotation_matrix
from recap_ros.inference.model_file import read_model
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import LAYOUT_MODES, Estimate
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.pose import Belief, Pose
from recap_ros.objects.solver import Constraints, Solver
from recap_ros.objects.zoom import best_camera

FACING_THE_CAMERA = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0.0]])


@pytest.fixture(scope="module")
def solver():
    return Solver(Category.shipped("laptop"), LayoutSpace(**read_model("laptop", "object").group("layout")))


def random_pose(rng, distance=3.0):
    rotation = rotation_matrix((0.5, 0, 0)) @ FACING_THE_CAMERA @ rotation_matrix((0, 0, rng.uniform(-1, 1)))
    translation = np.r_[rng.uniform(-0.5, 0.5, 2), distance]
    return Pose(rotation, translation, rng.uniform(0.5, 2.5, 1), rng.normal(0, 0.5, LAYOUT_MODES))


def estimate_of(solver, pose, rng):
    """Exact correspondences, with a regressed pose that is well off."""
    parts, coordinates = np.arange(400) % 2, rng.uniform(-0.5, 0.5, (400, 3))
    points = solver.points(pose, parts, coordinates)
    rays = points / np.linalg.norm(points, axis=1, keepdims=True)
    rotation = rotation_matrix(rng.normal(0, 0.1, 3)) @ pose.rotation
    return Estimate(rotation, pose.states + 0.2, np.zeros(LAYOUT_MODES), rays, parts, coordinates, np.full(400, 0.003))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("wrong", [0, 60])
def test_the_pose_is_recovered_from_a_poor_start_despite_outliers(solver, seed, wrong):
    rng = np.random.default_rng(seed)
    truth = random_pose(rng)
    estimate = estimate_of(solver, truth, rng)
    estimate.coordinates[:wrong] = rng.uniform(-0.5, 0.5, (wrong, 3))
    error = solver.fit_dense(estimate).belief.pose.step_from(truth)
    assert np.abs(error[[0, 1, 2, 6]]).max() < np.radians(1)
    assert np.linalg.norm(error[3:6]) < 0.03


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_jacobian_matches_finite_differences(solver, kind, mirrored):
    joints = (replace(solver.category.joints[0], type=kind),)
    solver = Solver(replace(solver.category, joints=joints), solver.space)
    rng = np.random.default_rng(0)
    pose = replace(random_pose(rng), mirrored=mirrored)
    constraints = Constraints(np.arange(20) % 2, rng.uniform(-0.5, 0.5, (20, 3)), rng.normal(size=(20, 3)), np.ones(20))
    misses, jacobian = solver.linearise(pose, constraints)
    steps = 1e-6 * np.eye(jacobian.shape[1])
    numeric = np.stack([solver.linearise(pose.moved(step), constraints)[0] - misses for step in steps], 1) / 1e-6
    np.testing.assert_allclose(jacobian, numeric, atol=1e-5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("opening", "odds_are_right"), [(1.0, False), (0.0, True)])
def test_an_open_door_shows_its_hinges_side_and_a_shut_one_leaves_it_to_the_odds(mirrored, opening, odds_are_right):
    solver = Solver(Category.shipped("cabinet"), LayoutSpace(**read_model("cabinet", "object").group("layout")))
    rng = np.random.default_rng(0)
    truth = replace(random_pose(rng), states=np.array([opening]), mirrored=mirrored)
    estimate = replace(estimate_of(solver, truth, rng), mirror_odds=4.0 if mirrored == odds_are_right else -4.0)
    found = solver.fit_dense(replace(estimate, errors=np.full(400, 0.03))).belief.pose
    assert found.mirrored == mirrored
    assert found.states == pytest.approx(opening, abs=0.1)


def test_equally_sure_beliefs_meet_half_way():
    pose = random_pose(np.random.default_rng(0))
    step = np.full(7 + LAYOUT_MODES, 0.1)
    first, second = (Belief(x, pose.covariance(0.1, 0.1, 0.1, 0.1)) for x in (pose, pose.moved(step)))
    np.testing.assert_allclose(first.fused(second).pose.step_from(pose), step / 2)
    np.testing.assert_allclose(first.fused(second).covariance, first.covariance / 2)
    assert first.distance(second) == pytest.approx(np.sqrt(len(step) / 2))


@pytest.mark.parametrize("zoom", [1.0, 2.2])
def test_a_guessed_focal_length_is_changed_only_when_it_is_wrong(solver, zoom):
    rng = np.random.default_rng(1)
    guess = Camera.guess(640, 480)
    true = replace(guess, fx=guess.fx * zoom, fy=guess.fy * zoom)
    estimate = estimate_of(solver, random_pose(rng, 2.5 * zoom), rng)
    rays = guess.rays(true.project(estimate.rays) + rng.normal(0, 0.5, (400, 2)))
    seen = replace(estimate, rays=rays / np.linalg.norm(rays, axis=1, keepdims=True))
    assert best_camera(solver, seen, guess) == true


def test_a_layout_space_keeps_what_all_examples_share():
    rng = np.random.default_rng(0)
    layouts = np.ones((50, 2, 3, 3))
    layouts[:, :, 0, 0] = rng.uniform(0.5, 1, (50, 1))
    space = LayoutSpace.of(layouts)
    np.testing.assert_allclose(space.layout(space.inverse @ (layouts[0] - space.mean).ravel()), layouts[0])
    made_up = space.layout(rng.normal(size=LAYOUT_MODES))
    assert made_up[0, 0, 0] == pytest.approx(made_up[1, 0, 0])
