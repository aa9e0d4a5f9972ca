"""Sharing the network, with a model that knows where its objects are and counts its looks."""

from dataclasses import replace

import numpy as np
import pytest

from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.inference.finder import Detection
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import LAYOUT_MODES, Estimate
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.lens import Lens
from recap_ros.objects.looks import unflipped
from recap_ros.objects.model import ObjectModel, Sighting
from recap_ros.objects.places import Place
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver
from recap_ros.objects.tracker import ObjectTracker
from recap_ros.objects.turns import Turns

CAMERA = Camera.from_fov(320, 240, 1.1)
FROM_ABOVE = rotation_matrix((0.45, 0, 0)) @ np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0.0]])
FLAT_DRAWER = np.array([[(1, 1, 0.15), (0, 0, 0), (0, 0, 0)], [(1, 1, 0.15), (-0.5, 0, 0), (0.5, 0, 0)]])
SCISSORS = np.array([[(1, 0.2, 0.03), (0, 0, 0), (0, 0, 0)], [(1, 0.2, 0.03), (0.1, 0, 0), (-0.1, 0, 0)]])


def solver_for(category, layout):
    return Solver(category, LayoutSpace(layout, np.zeros((*layout.shape, LAYOUT_MODES))))


def sighting_of(solver, pose, lens, score=0.9):
    parts, coordinates = np.arange(200) % 2, np.random.default_rng(0).uniform(-0.5, 0.5, (200, 3))
    points = solver.points(pose, parts, coordinates)
    rays = points / np.linalg.norm(points, axis=1, keepdims=True)
    rays += np.random.default_rng(1).normal(0, 1e-4, rays.shape)
    estimate = Estimate(pose.rotation, pose.states, pose.shape, rays, parts, coordinates, np.full(200, 0.01))
    return Sighting(lens, estimate, solver.fit_dense(estimate), score)


def drawer(column, row, travel=0.0):
    translation = FROM_ABOVE @ (0, 1.1 * column, 0.16 * row) + (0, 0, 6)
    return Pose(FROM_ABOVE, translation, np.array([travel]), np.zeros(LAYOUT_MODES))


class Knowing(ObjectModel):
    def __init__(self, poses, name="drawer", score=0.9):
        self.category = replace(Category.shipped("drawer"), name=name)
        self.solver, self.poses, self.score, self.looks = solver_for(self.category, FLAT_DRAWER), poses, score, 0

    def look(self, frame, lens, expected=None, mirrored=None):
        self.looks += 1
        nearest = min(self.poses, key=lambda pose: self.lens(pose).difference(lens))
        return sighting_of(self.solver, nearest, lens, self.score)

    def found(self, score=0.9):
        return {self.category.name: [Detection(Place(self.solver, pose, CAMERA).box, score) for pose in self.poses]}


def turns_of(*models):
    return Turns({model.category.name: ObjectTracker(model) for model in models})


def frame(step, seed=0):
    return Frame(np.random.default_rng(seed).integers(256, size=(240, 320, 3), dtype=np.uint8), CAMERA, step / 30)


def kitchen():
    return Knowing([drawer(column, row) for column in range(-2, 2) for row in range(5)])


def test_a_still_gets_all_twenty_drawers_and_then_no_look_while_nothing_changes():
    model = kitchen()
    turns = turns_of(model)
    assert len({item.id for item in turns.update(frame(0), model.found())}) == 20
    model.looks = 0
    assert {len(turns.update(frame(step), model.found() if step == 20 else {})) for step in range(1, 40)} == {20}
    assert model.looks == 0


def test_no_drawer_starts_on_the_rail_between_two():
    model = Knowing([drawer(0, 0), drawer(0, 1), drawer(0, 0.5)])
    assert len(turns_of(model).update(frame(0), model.found())) == 2


def test_newcomers_in_a_sequence_are_admitted_one_a_frame():
    model = kitchen()
    turns = turns_of(model)
    turns.update(frame(0), {})
    counts = [len(turns.update(frame(step), model.found() if step == 1 else {})) for step in range(1, 22)]
    assert counts == [*range(1, 21), 20]


def test_tracks_that_all_need_the_network_take_turns():
    model = Knowing([drawer(column, 0) for column in range(-2, 2)])
    turns = turns_of(model)
    turns.update(frame(0), model.found())
    model.looks = 0
    assert {len(turns.update(frame(step, seed=step), {})) for step in range(1, 21)} == {4}
    assert model.looks == 20


def test_a_rejected_candidate_is_looked_at_again_only_when_it_has_changed():
    model = Knowing([drawer(0, 0)], score=0.3)
    turns, looks = turns_of(model), []
    for step, seed in ((0, 0), (30, 0), (200, 0), (230, 1)):
        assert turns.update(frame(step, seed), model.found()) == ()
        looks.append(model.looks)
    assert looks == [1, 1, 1, 2]


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize(("scores", "winner"), [((0.75, 0.95), "tray_1"), ((0.95, 0.95), "drawer_1")])
def test_one_thing_comes_out_as_one_category(start, scores, winner):
    first, second = Knowing([drawer(0, 0)], score=scores[0]), Knowing([drawer(0, 0)], "tray", scores[1])
    turns, found = turns_of(first, second), first.found(0.9) | second.found(0.85)
    scenes = [turns.update(frame(step), found if step >= start else {}) for step in range(4)]
    assert [[item.id for item in objects] for objects in scenes[start:]] == [[winner]] * (4 - start)


def test_a_pulled_drawer_keeps_its_id_and_the_one_that_it_hides_gets_its_own_back():
    model = Knowing([drawer(0, row) for row in range(3)])
    turns = turns_of(model)
    before = {item.id: item.parts[0].camera_from_part for item in turns.update(frame(0), model.found())}
    model.poses = [drawer(0, 1, 0.35), drawer(0, 2)]
    for step in range(1, 12):
        objects = turns.update(frame(step, seed=min(step, 3)), {})
    assert {item.id: round(item.joints[0].position / 0.45, 1) for item in objects} == {
        "drawer_2": pytest.approx(0.35, abs=0.051),
        "drawer_3": 0,
    }
    model.poses = [drawer(0, row) for row in (3, 0, 1, 2)]
    objects = turns.update(frame(40, seed=9), model.found())
    after = {item.id: item.parts[0].camera_from_part for item in objects}
    assert after.keys() == {*before, "drawer_4"}
    np.testing.assert_allclose([after[name] for name in before], list(before.values()), atol=0.02)


def test_a_keyframe_that_reads_two_fronts_as_one_moves_no_id():
    model = Knowing([drawer(0, row) for row in range(2)])
    turns = turns_of(model)
    before = {item.id: item.parts[0].camera_from_part for item in turns.update(frame(0), model.found())}
    model.poses = [drawer(0, 0.6, 0.2)]
    for step in range(1, 6):
        objects = turns.update(frame(step, seed=step), {})
    assert ([item.id for item in objects], len(before)) == (["drawer_2"], 2)


def test_scissors_that_are_turned_over_keep_the_names_of_their_halves():
    solver, lens = solver_for(Category.shipped("scissors"), SCISSORS), Lens(np.eye(3), 0.2)
    held = Pose(FROM_ABOVE, np.array([0, 0, 4.0]), np.array([0.6]), np.zeros(LAYOUT_MODES))
    blade = held.camera_from_base @ solver.articulation(held).base_from_boxes[1]
    swapped = replace(
        held, rotation=FROM_ABOVE @ rotation_matrix((0, 0, 0.6)) @ np.diag([1, -1, -1]), translation=blade[:3, 3]
    )
    kept = unflipped(solver, sighting_of(solver, swapped, lens), held).fit.belief.pose
    np.testing.assert_allclose(kept.step_from(held), 0, atol=0.01)
    turned = sighting_of(solver, replace(held, rotation=FROM_ABOVE @ np.diag([-1, -1, 1])), lens)
    assert unflipped(solver, turned, held) is turned


def test_a_late_look_gives_a_lost_drawer_its_id_back_though_the_camera_has_moved_on(slow_processor):
    model = Knowing([drawer(0, row) for row in range(2)])
    turns = Turns({"drawer": (tracker := ObjectTracker(model))}, live=True)
    turns.update(replace(frame(0), fixed_from_camera=np.eye(4)), model.found())
    before = tracker.tracks["drawer_2"].pose.translation
    tracker.lose("drawer_1")
    tracker.lose("drawer_2")
    found = {"drawer": model.found()["drawer"][1:]}
    for step, drop in enumerate((0, 0.03, 0.06, 0.09), 1):
        turns.errands.advance(moved := replace(frame(step), fixed_from_camera=rigid(None, (0, drop, 0))))
        tracker.carry(moved)
        if step == 1:
            turns.update(moved, found)
    assert (len(slow_processor), list(tracker.tracks)) == (1, ["drawer_2"])
    assert tracker.tracks["drawer_2"].pose.translation[1] == pytest.approx(before[1] - 0.09 / 0.45, abs=0.05)


def test_a_hasty_update_leaves_its_turn_until_after_the_result():
    model = Knowing([drawer(0, 0)])
    turns = turns_of(model)
    turns.update(frame(0), {}, hasty=True)
    assert turns.update(frame(1), model.found(), hasty=True) == ()
    assert model.looks == 0
    turns.finish(frame(1))
    assert len(turns.update(frame(2), {}, hasty=True)) == 1


def test_a_hasty_update_still_reads_a_still_and_a_track_that_its_edges_have_lost():
    model = Knowing([drawer(0, 0)])
    turns = turns_of(model)
    assert len(turns.update(frame(0), model.found(), hasty=True)) == 1
    model.looks = 0
    turns.update(frame(1, seed=1), {}, hasty=True)
    assert model.looks == 1
