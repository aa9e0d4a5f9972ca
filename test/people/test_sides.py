import numpy as np

from recap_ros.outlines.points import as_complex
from recap_ros.people.body import Body
from recap_ros.people.initialiser import Reading
from recap_ros.people.result import COCO_JOINTS
from recap_ros.people.sides import changed_side, shows_sides, undivided

TRUNK = {"left_shoulder": (104, 100), "right_shoulder": (96, 100), "left_hip": (103, 200), "right_hip": (97, 200)}


def reading(**joints):
    """Each joint as (x, y) or (x, y, score). A metre is about 200 pixels."""
    rows = np.array([(*joints[name], 0.9)[:3] if name in joints else (0, 0, 0) for name in COCO_JOINTS], float)
    return Reading(0.9, np.array([0.0, 0, 200, 300]), rows[:, :2], rows[:, 2], np.zeros((64, 64, 7)), np.eye(2, 3))


def body(seen):
    return Body(seen.score, seen.box, 10.0, as_complex(seen.joints), seen.joint_scores, {})


def test_sides_are_shown_by_a_face_or_by_shoulders_apart():
    assert not shows_sides(reading(**TRUNK))
    assert shows_sides(reading(**TRUNK, nose=(110, 60)))
    assert shows_sides(reading(**TRUNK | {"left_shoulder": (165, 100)}))


def test_one_renamed_arm_tells_in_a_guess_but_not_beside_a_face():
    left = reading(**TRUNK, left_elbow=(80, 150), left_wrist=(70, 200))
    right = {"right_elbow": (80, 150), "right_wrist": (70, 200)}
    assert not changed_side(body(left), left)
    assert changed_side(body(left), reading(**TRUNK, **right))
    assert not changed_side(body(left), reading(**TRUNK, **right, nose=(110, 60)))


def test_a_wrist_that_is_read_as_both_keeps_the_likelier_name():
    scores = undivided(reading(**TRUNK, left_wrist=(70, 200, 0.8), right_wrist=(72, 201, 0.4)), 10).joint_scores
    assert [scores[COCO_JOINTS.index(name)] for name in ("left_wrist", "right_wrist")] == [0.8, 0]
