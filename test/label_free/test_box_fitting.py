from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from recap_offline.label_free.calibration import Calibration
from recap_offline.label_free.discovery import Solution, discover
from recap_offline.label_free.evidence import cell_rays, frozen_backbone, gather_evidence, predicted_depth
from recap_offline.label_free.fitting import Fitter
from recap_offline.label_free.lessons import Lesson
from recap_offline.label_free.misfit import cast
from recap_offline.label_free.mountings import starting_templates
from recap_offline.label_free.own_object import calibrated
from recap_offline.label_free.smoothing import as_one_recording
from recap_offline.label_free.template import Guesses, Placed
from recap_offline.label_free.validation import held_out, state_checks
from recap_offline.label_free.views import stacked
from recap_offline.synthetic.render import look_at
from recap_offline.synthetic.stage import direction
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import CENTRE, SIZE, UNIT_CORNERS
from recap_ros.geometry.transforms import apply, rotation_matrix
from recap_ros.inference.tokens import TOKEN_WIDTH
from recap_ros.objects.category import Category

LAPTOP = Category.shipped("laptop")
COUNT, REACH, METRES = 32, 0.3, 0.25


def orbit(template, states):
    """A camera that goes once round the object, starting at its front."""
    count = len(states)
    cameras = [direction(0.4 + 6.2 * index / count, 0.55 + 0.2 * np.sin(index / 3)) for index in range(count)]
    rotations = np.array([look_at(camera, np.zeros(3))[:3, :3].T for camera in cameras])
    translations = (0, 0, 3.2) - rotations @ (-0.1, 0, 0.3)
    forms = np.repeat(template.form[None], count, 0)
    return Guesses(np.arange(count), rotations, translations, np.ones(count), np.reshape(states, (count, -1)), forms)


@pytest.fixture(scope="module")
def truth(chest):
    return orbit(chest, 0.8 - 0.8 * np.cos(np.arange(COUNT) * np.pi / 6))


@pytest.fixture(scope="module")
def evidence(chest, truth):
    """Exact masks and depth, with tokens that are noise around one code for each part."""
    rng, samples = np.random.default_rng(0), []
    codes = rng.normal(size=(3, TOKEN_WIDTH))
    for index in range(COUNT):
        labels, depth, mask = Lesson.of(chest, truth, index, Calibration.plain(1)).maps(REACH, np.eye(3))
        tokens = codes[(labels * mask)[2::4, 2::4]] + rng.normal(size=(16, 16, TOKEN_WIDTH))
        samples.append({"tokens": tokens, "mask": mask, "depth": METRES * depth, "reach": np.array(REACH)})
    return gather_evidence(partial(stacked, samples), COUNT, frozen_backbone(), measured=True)


def test_a_ray_meets_the_nearer_box_or_passes_the_nearest_edge():
    rotations, centres = np.tile(np.eye(3), (1, 2, 1, 1)), np.array([[[0.0, 0, 5], [0, 0, 3]]])
    halves, rays = np.array([[[1.0, 1, 1], [0.25, 0.25, 0.5]]]), np.array([[[0.05, 0], [0.2, 0], [0.5, 0]]])
    parts, depths, coordinates, normals = (result[0] for result in cast(rotations, centres, halves, rays))
    assert parts.tolist() == [1, 0, 0]
    assert depths == pytest.approx([2.5, 4, 4])
    assert coordinates == pytest.approx(np.array([[0.25, 0, -0.5], [0.4, 0, -0.5], [0.5, 0, -0.5]]))
    assert normals.tolist() == [[0, 0, -1], [0, 0, -1], [0, 0, 0]]


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
def test_the_boxes_move_as_the_jacobian_says(chest, truth, kind):
    template, guess = replace(chest, types=(kind,)), replace(truth[3:4], scales=np.array([1.7]))
    step = np.random.default_rng(0).normal(0, 1e-6, 26)
    step[11:17] = 0
    before, after = Placed(template, guess), Placed(template, guess.moved(template, step[None]))
    turns = before.rotations[0].transpose(0, 2, 1) @ after.rotations[0]
    shifts = np.einsum("kji,kj->ki", before.rotations[0], after.centres[0] - before.centres[0])
    moved = np.c_[turns[:, [2, 0, 1], [1, 2, 0]], shifts, np.log(after.halves[0] / before.halves[0])]
    assert before.jacobian(reshape=True)[0] @ step == pytest.approx(moved, abs=1e-10)


def test_the_backbones_cloud_is_put_on_its_rays():
    rays = cell_rays(0.01).reshape(-1, 2)
    depths = 1 + 0.5 * rays[:, 0]
    assert predicted_depth(70 * np.c_[rays * depths[:, None], depths], rays) == pytest.approx(depths, abs=1e-4)


def test_each_mounting_is_tried_once_for_the_joints_types():
    assert {template.types for template in starting_templates(Category.shipped("drawer"))} == {("prismatic",)}
    pairs = [
        np.r_[x.form.ravel(), x.axes.ravel()].tobytes() for x in starting_templates(Category.shipped("eyeglasses"))
    ]
    assert len(pairs) == len(set(pairs)) > len(starting_templates(LAPTOP))


def test_the_joint_and_the_size_are_found_without_labels(evidence, truth):
    starts = starting_templates(LAPTOP)[::2] + starting_templates(LAPTOP)[7:8]
    solution = as_one_recording(discover(evidence, starts, 0.02, np.random.default_rng(0)))
    category, lessons = calibrated(LAPTOP, None, solution, [0, 6])
    errors = np.array([lesson.posed.states for lesson in lessons]) - truth.states
    assert np.degrees(np.median(np.abs(errors))) < 3
    assert category.joints[0].axis == (0, -1, 0)
    assert category.joints[0].limits == pytest.approx((0, 1.6), abs=0.1)
    assert (category.width_axis, category.width) == (0, pytest.approx(METRES, rel=0.05))


def test_the_references_fix_the_frame_zero_and_sign(chest):
    # The closed picture is taken from the template's side, and the part then moves in its negative direction.
    guesses = orbit(chest, [1.2, 0.2, 1.5])
    guesses = replace(guesses, rotations=guesses.rotations @ rotation_matrix((0, 0, -np.pi / 2)))
    calibration = Calibration.from_references(chest, guesses[0:1], guesses[1:2])
    poses = [calibration.posed(chest, guesses, index) for index in range(3)]
    assert [posed.states[0] for _, posed in poses] == pytest.approx([0, 1, -0.3])
    assert poses[0][0][:3, :3] == pytest.approx(orbit(chest, [0]).rotations[0])
    assert poses[0][1].layout[0, SIZE] == pytest.approx([0.4, 1, 0.2])
    assert poses[0][1].axes == pytest.approx(np.array([[1, 0, 0]]))
    for index, (lens_from_base, posed) in enumerate(poses):
        centres = apply(lens_from_base, posed.points(np.arange(2), np.zeros((2, 3))))
        assert centres == pytest.approx(Placed(chest, guesses).centres[index])


def test_each_open_picture_names_the_part_that_has_moved(chest):
    form = np.concatenate([chest.form, chest.form[1:]])
    form[2, CENTRE, 1] = 1
    axes, ranges = np.array([[1.0, 0, 0], [0, 0, 1]]), chest.ranges.repeat(2, 0)
    template = replace(chest, types=("prismatic",) * 2, axes=axes, ranges=ranges, form=form)
    guesses = orbit(template, [[0.1, 0], [0.1, 0.5], [0.4, 0.5]])
    calibration = Calibration.from_references(template, guesses[0:1], guesses[1:])
    assert calibration.labels.tolist() == [1, 3, 2]
    lens_from_base, posed = calibration.posed(template, guesses, 2)
    assert posed.states == pytest.approx([0.5, 0.3])
    boxes = Placed(template, guesses)
    corners = boxes.centres[2, 2] + 2 * UNIT_CORNERS * boxes.halves[2, 2] @ boxes.rotations[2, 2].T
    assert apply(lens_from_base, posed.corners()[8:16]) == pytest.approx(corners)


@pytest.mark.parametrize(("opened", "message"), [(0.05, "no more open"), (1.5, "hardly moves")])
def test_a_joint_that_stands_still_is_refused(chest, evidence, opened, message):
    guesses = orbit(chest, np.r_[0, opened, np.full(COUNT - 2, 0.02)])
    with pytest.raises(RecapError, match=message):
        calibrated(LAPTOP, None, Solution(Fitter(chest, evidence, 0.02, 0.05), guesses, np.zeros(COUNT)), [0, 1])


def test_whole_blocks_of_time_are_held_out():
    assert np.flatnonzero(np.diff(held_out(200))).tolist() == [29, 39, 89, 99, 159, 169]


def test_a_model_that_gives_one_opening_or_finds_nothing_fails():
    expected = np.linspace(0.9, 1.3, 20)[:, None]

    def failures(estimated):
        return [check.name for check in state_checks(LAPTOP, expected, estimated) if not check.passed]

    assert failures(expected + 0.03) == []
    assert failures(np.full_like(expected, 1.1)) == ["motion of hinge that is followed"]
    assert failures(expected * np.nan) == ["found in held-out pictures"]
