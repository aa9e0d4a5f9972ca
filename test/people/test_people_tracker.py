import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.inference.finder import Detection
from recap_ros.people import tracker as module
from recap_ros.people.initialiser import Reading
from recap_ros.people.limb import as_complex
from recap_ros.people.result import MIRRORED

CAMERA = Camera.guess(400, 240)


class Stage:
    """Shows figures to a tracker at 30 Hz, and reads them for it in the network's place."""

    def __init__(self, monkeypatch, model):
        monkeypatch.setattr(module, "Initialiser", lambda *_: self)
        monkeypatch.setattr(module.OutlineModel, "read", lambda _: model)
        self.tracker, self.reads = module.PeopleTracker(None), []
        self.image = np.zeros((240, 400, 3), np.uint8)

    def read(self, image, box):
        self.reads[-1] += 1
        readings = [figure.reading(1.0, len(self.reads)) for figure in self.figures]
        nobody = Reading(0.0, box, np.zeros((17, 2)), np.zeros(17), np.zeros((64, 64, 7)), np.eye(3)[:2])
        return max(readings, key=lambda reading: boxes.iou(reading.box, box), default=nobody)

    def show(self, *figures, found=()):
        self.figures = figures
        self.reads.append(0)
        self.image[:] = 60
        for figure in figures:
            figure.draw(self.image)
        detections = [Detection(figure.reading().box, 0.9) for figure in found]
        return self.tracker.update(Frame(self.image, CAMERA, len(self.reads) / 30), detections)


@pytest.fixture
def stage(monkeypatch, drawn_model):
    return Stage(monkeypatch, drawn_model)


def test_one_update_gives_a_still_its_full_result_in_metres(stage, figure):
    (person,) = stage.show(figure(), found=[figure()])
    assert re.fullmatch("[a-z]{5}", person.id)
    assert person.distance == pytest.approx(CAMERA.fx / 160, rel=0.08)
    for outline in person.outlines["left_arm"], person.outlines["right_arm"]:
        np.testing.assert_allclose(CAMERA.project(outline.points), outline.pixels, atol=1e-6)
        np.testing.assert_allclose(outline.points[:, 2], person.distance)


@pytest.mark.parametrize(("period", "reads"), [(module.KEYFRAME_PERIOD, range(2, 9)), (0, [30])])
def test_a_waving_hand_is_followed_between_keyframes(stage, figure, period, reads):
    stage.tracker.keyframe_period, ids = period, set()
    for step in range(30):
        now = figure(neck=190 + step + 70j, lower=0.4 - np.sin(step / 8))
        (person,) = stage.show(now, found=[now] * (step % 12 == 0))
        ids.add(person.id)
        assert abs(as_complex(person.keypoints["left_hand"].pixel) - now.chain("left")[3]) < 5
    assert len(ids) == 1
    assert sum(stage.reads) in reads


def test_a_still_person_is_steadier_than_the_readings(stage, figure):
    stage.tracker.keyframe_period = 0.1
    elbows = [stage.show(figure(), found=[figure()])[0].keypoints["left_elbow"].pixel for _ in range(24)]
    assert np.abs(np.diff(elbows, axis=0)).max() < 1.2


def test_two_people_keep_their_ids_and_take_turns(stage, figure):
    pair = [figure(neck=x + 70j, upper=1.3, lower=1.2) for x in (100, 300)]
    first = [person.id for person in stage.show(*pair, found=pair * 2)]
    assert len(set(first)) == len(first) == 2
    for _ in range(20):
        assert [person.id for person in stage.show(*pair)] == first
    assert max(stage.reads[1:]) == 1
    assert sum(stage.reads[1:]) >= 2


def test_a_loose_box_on_a_tracked_person_makes_no_twin(stage, figure):
    assert len(stage.show(figure(), found=[figure(), figure(metre=90)])) == 1
    assert stage.reads == [2]


def test_a_person_who_vanishes_is_dropped_in_time_and_returns_as_another(stage, figure):
    (before,) = stage.show(figure(), found=[figure()])
    assert not [stage.show() for _ in range(9)][-1]
    assert stage.show(figure(), found=[figure()])[0].id != before.id


def test_ids_do_not_repeat():
    assert len(set(itertools.islice(module._ids(), 50_000))) == 50_000


def test_a_lone_arm_keeps_its_side_when_the_network_wavers(stage, figure, monkeypatch):
    arm = figure(hidden={f"right_{name}" for name in ("shoulder", "elbow", "wrist", "upper_arm", "lower_arm")})
    stage.tracker.keyframe_period = 0
    assert set(stage.show(arm, found=[arm])[0].outlines) == {"left_arm"}
    reading = arm.reading()
    swapped = replace(reading, joints=reading.joints[MIRRORED], joint_scores=reading.joint_scores[MIRRORED])
    monkeypatch.setattr(stage, "read", lambda *_: swapped)
    assert [set(stage.show(arm)[0].outlines) for _ in range(3)] == [{"left_arm"}] * 3
