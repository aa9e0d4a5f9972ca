"""Refining a pose by straight lines, on a drawn laptop whose fit starts some degrees off."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import BOX_EDGES
from recap_ros.geometry.transforms import rotation_matrix
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import LAYOUT_MODES, Estimate
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.lens import Lens
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import TURN, Belief, Pose
from recap_ros.objects.solver import Fit, Solver
from recap_ros.objects.straighten import straightened

CAMERA = Camera.from_fov(640, 480, 1.1)
FROM_ABOVE = rotation_matrix((0.6, 0, 0)) @ np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0.0]])
LAYOUT = np.array([[(0.7, 1, 0.001), (0, 0, 0), (0, 0, 0)], [(0.7, 1, 0.001), (0.35, 0, 0), (-0.35, 0, 0)]])
SOLVER = Solver(Category.shipped("laptop"), LayoutSpace(LAYOUT, np.zeros((*LAYOUT.shape, LAYOUT_MODES))))


def scene(seed):
    """The true pose, and a sighting of it whose turns and hinge are each 3° off."""
    rng = np.random.default_rng(seed)
    rotation = FROM_ABOVE @ rotation_matrix((0, 0, rng.choice([-1, 1]) * rng.uniform(0.4, 0.8)))
    truth = Pose(rotation, np.array([0, 0.2, 2.2]), rng.uniform(1.3, 2.0, 1), np.zeros(LAYOUT_MODES))
    parts, coordinates = np.arange(4000) % 2, rng.uniform(-0.5, 0.5, (4000, 3))
    rays = SOLVER.points(truth, parts, coordinates)
    step = np.zeros(7 + LAYOUT_MODES)
    step[[0, 1, 2, 6]] = np.radians(3) * rng.choice([-1, 1], 4)
    start = truth.moved(step)
    estimate = Estimate(start.rotation, start.states, start.shape, rays, parts, coordinates, np.full(4000, 0.01))
    fit = Fit(Belief(start, start.covariance(0.05, 0.05, 0.05, 1.0)), np.zeros(1))
    return truth, Sighting(Lens.around(SOLVER.corners(truth)), estimate, fit, 1.0)


def drawn(pose, strokes=()):
    image = np.full((480, 640, 3), 200, np.uint8)
    outlines = CAMERA.project(SOLVER.corners(pose)).reshape(2, 8, 2)[:, BOX_EDGES].reshape(-1, 2, 2)
    lines = np.concatenate([outlines, np.reshape(strokes, (-1, 2, 2))])
    return Frame(
        cv2.polylines(image, (16 * lines).round().astype(np.int32), False, (20,) * 3, 2, cv2.LINE_AA, 4), CAMERA
    )


def degrees_off(sighting, truth):
    step = sighting.fit.belief.pose.step_from(truth)
    return np.degrees(max(np.linalg.norm(step[TURN]), abs(step[6])))


@pytest.mark.parametrize("seed", range(6))
def test_the_rims_bring_the_rotation_and_the_hinge_within_a_degree_despite_scribbles(seed):
    truth, sighting = scene(seed)
    rng = np.random.default_rng(seed)
    middles = CAMERA.project(sighting.estimate.rays[:5])
    frame = drawn(truth, middles[:, None] + rng.normal(0, 15, (5, 2, 2)))
    refined = straightened(frame, SOLVER, sighting)
    assert degrees_off(sighting, truth) > 5
    assert degrees_off(refined, truth) < 1
    assert refined.fit.belief.covariance is sighting.fit.belief.covariance


def test_lines_beside_the_object_and_a_blank_image_change_nothing():
    truth, sighting = scene(0)
    aside = replace(truth, translation=truth.translation + (0, 0, 9) + (2.6, -3.4, 0))
    for frame in (drawn(aside), Frame(np.zeros((480, 640, 3), np.uint8), CAMERA)):
        assert straightened(frame, SOLVER, sighting) is sighting


def test_the_rims_correct_the_distance():
    truth, sighting = scene(1)
    far = Belief(replace(truth, translation=1.03 * truth.translation), truth.covariance(0.05, 0.1, 0.05, 1.0))
    refined = straightened(drawn(truth), SOLVER, replace(sighting, fit=Fit(far, np.zeros(1))))
    assert refined.fit.belief.pose.translation[2] == pytest.approx(truth.translation[2], rel=0.018)
