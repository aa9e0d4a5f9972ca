"""A laptop's width from its keys, on a drawn deck at a known pose."""

from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest

from recap_offline.synthetic import laptop_faces
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rotation_matrix
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import LAYOUT_MODES
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.lens import Lens
from recap_ros.objects.pose import Pose
from recap_ros.objects.ruler import Ruling, ruled
from recap_ros.objects.scale import Scale
from recap_ros.objects.solver import Solver

CAMERA, LAPTOP = Camera.from_fov(640, 480, 1.1), Category.shipped("laptop")
FROM_ABOVE = rotation_matrix((0.7, 0, 0)) @ np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0.0]])
LAYOUT = np.array([[(0.7, 1, 0.03), (0, 0, 0), (0, 0, 0)], [(0.7, 1, 0.02), (0.35, 0, 0), (-0.35, 0, 0)]])
SOLVER = Solver(LAPTOP, LayoutSpace(LAYOUT, np.zeros((*LAYOUT.shape, LAYOUT_MODES))))
TOP = np.array([(-0.5, -0.5, 0.5), (-0.5, 0.5, 0.5), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5)])


def read(deck, turn=0.0, distance=2.5, hinge=1.9):
    rotation = FROM_ABOVE @ rotation_matrix((0, 0, turn))
    pose = Pose(rotation, np.array([0.2, 0.2, distance]), np.array([hinge]), np.zeros(LAYOUT_MODES))
    corners = CAMERA.project(SOLVER.points(pose, np.zeros(4, int), TOP))
    source = (TOP[:, 1::-1] + 0.5) * deck.shape[1::-1]
    image = cv2.warpPerspective(deck, cv2.getPerspectiveTransform(*np.float32([source, corners])), (640, 480))
    return ruled(Frame(image, CAMERA), SOLVER, pose, Lens.around(SOLVER.corners(pose)))


def keys(rng, width):
    return laptop_faces.deck(rng, np.full(3, 180.0), width)


def test_the_keys_give_the_width_of_small_and_large_laptops_from_any_side():
    rng = np.random.default_rng(0)
    widths = rng.uniform(0.29, 0.41, 30)
    rulings = [read(keys(rng, width), rng.uniform(-0.8, 0.8)) for width in widths]
    errors = [ruling.width / width - 1 for ruling, width in zip(rulings, widths, strict=True) if ruling]
    assert len(errors) >= 24
    assert np.abs(errors).max() < 0.07


def test_a_deck_without_keys_gives_no_width():
    rng = np.random.default_rng(0)
    blotches = [cv2.resize(rng.integers(256, size=(n, n, 3), dtype=np.uint8), (320, 224)) for n in range(1, 120, 4)]
    assert not any(read(deck, rng.uniform(-0.8, 0.8)) for deck in blotches)


def test_nor_do_keys_that_are_covered_too_far_away_or_of_no_laptops_size():
    deck = keys(np.random.default_rng(2), 0.33)
    assert read(deck)
    assert [read(deck, hinge=0.2), read(deck, distance=9), read(deck[:, :200])] == [None] * 3


def test_a_ruling_narrows_the_prior_holds_steady_and_yields_to_a_known_size():
    scale = Scale(LAPTOP)
    for ruling in (Ruling(0.28, 10), None, Ruling(0.29, 12)):
        scale.rule(ruling)
    assert (scale.width, scale.source) == (0.28, "prior")
    assert scale.spread < LAPTOP.spread / 2
    scale.rule(Ruling(0.3, 20))
    assert (scale.width, replace(scale, configured=0.35).width) == (0.3, 0.35)


@pytest.mark.parametrize("pitch", [0, -0.019, 19, float("nan")])
def test_a_pitch_that_cannot_be_counted_is_refused(pitch):
    with pytest.raises(RecapError, match="pitch"):
        Category.from_dict(asdict(LAPTOP) | {"pitch": pitch})
