import numpy as np
import pytest

from posed import ANGLES, CAMERA_FROM_BODY, person_at, points_of
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.people.result import KEYPOINTS
from recap_ros.people.skeleton import CAMERA, articulate, joint_states

RANGES = {
    "y_shoulder": (-1.1, 1.9),
    "p_shoulder": (-0.35, 3.0),
    "r_shoulder": (-1.7, 1.5),
    "elbow": (0.2, 2.5),
    "y_hip": (-0.6, 0.6),
    "p_hip": (-0.3, 0.7),
    "r_hip": (-0.4, 1.6),
    "knee": (-2.2, -0.6),
}
UPPER = [name for name in KEYPOINTS if not name.endswith(("hip", "knee", "ankle"))]


def any_angles(rng):
    return {f"{side}_{name}": rng.uniform(*limits) for side in "lr" for name, limits in RANGES.items()}


def assert_frames_at_keypoints(person, atol=1e-6):
    origins = articulate(person).poses
    for name, keypoint in person.keypoints.items():
        side, _, joint = name.partition("_")
        if joint not in ("", "eye", "ear"):
            np.testing.assert_allclose(origins[f"{side[0]}_{joint}"][:3, 3], keypoint.point, atol=atol, err_msg=name)


@pytest.mark.parametrize("seed", range(25))
def test_angles_and_their_rates_are_recovered_from_any_view(seed):
    rng = np.random.default_rng(seed)
    angles, view = any_angles(rng), rigid(rotation_matrix(rng.normal(0, 2, 3)), (0, 0, 3))
    rates = {name: rng.normal() for name in angles}
    points, later = (
        points_of({name: x + time * rates[name] for name, x in angles.items()}, view) for time in (0, 1e-7)
    )
    person = person_at(points, velocities=(later - points) / 1e-7 + rng.normal(0, 1, 3))
    states = joint_states(person)
    assert states.pop("waist") == (0, 0)
    assert {name: state[0] for name, state in states.items()} == pytest.approx(angles, abs=1e-5)
    assert {name: state[1] for name, state in states.items()} == pytest.approx(rates, abs=0.02)
    np.testing.assert_allclose(articulate(person).links["body"][1], view, atol=1e-6)
    assert_frames_at_keypoints(person)


def test_straight_limbs_show_no_twist_but_have_their_frames():
    person = person_at(points_of({**ANGLES, "l_elbow": 0.0}))
    assert {"l_r_shoulder", "l_y_hip", "r_y_hip"}.isdisjoint(joint_states(person))
    assert {"l_y_shoulder", "l_p_shoulder", "l_elbow", "r_r_shoulder"} <= joint_states(person).keys()
    assert_frames_at_keypoints(person, atol=1e-3)


def test_without_hips_the_torso_is_the_root():
    person = person_at(points_of(), UPPER)
    skeleton = articulate(person)
    assert [name for name, (parent, _) in skeleton.links.items() if parent == CAMERA] == ["torso"]
    assert not [name for name in (*skeleton.links, *skeleton.joints) if "hip" in name or name in ("body", "waist")]
    np.testing.assert_allclose(skeleton.links["torso"][1][:3, :3], CAMERA_FROM_BODY[:3, :3], atol=1e-6)
    assert_frames_at_keypoints(person)


@pytest.mark.parametrize(
    ("seen", "links", "joints"),
    [
        ("shoulder elbow wrist hand", "shoulder elbow wrist hand", ["l_elbow"]),
        ("elbow wrist hand", "elbow wrist hand", []),
        ("wrist hand", "wrist hand", []),
        ("shoulder elbow", "shoulder elbow", []),
    ],
)
def test_an_arm_alone_has_its_own_frames_and_no_others(seen, links, joints):
    person = person_at(points_of(), [f"left_{name}" for name in seen.split()])
    skeleton = articulate(person)
    assert list(skeleton.links) == [f"l_{name}" for name in links.split()]
    assert list(skeleton.joints) == joints
    assert_frames_at_keypoints(person)


def test_a_wrist_that_is_not_seen_leaves_out_the_elbow_and_the_twist():
    skeleton = articulate(person_at(points_of(), set(KEYPOINTS) - {"left_wrist"}))
    assert {"l_elbow", "l_r_shoulder"}.isdisjoint(skeleton.joints)
    assert {"l_wrist", "l_hand"}.isdisjoint(skeleton.links)
    assert skeleton.joints["l_p_shoulder"][0] == pytest.approx(ANGLES["l_p_shoulder"])


def test_wrong_bone_lengths_leave_the_palm_exact():
    person = person_at(points_of(size=1.05))
    poses = articulate(person).poses
    np.testing.assert_allclose(poses["l_hand"][:3, 3], person.keypoints["left_hand"].point)
    assert np.linalg.norm(poses["l_wrist"][:3, 3] - person.keypoints["left_wrist"].point) < 0.04


def test_keypoints_that_coincide_give_proper_rotations():
    for pose in articulate(person_at(np.tile((0.0, 0, 2), (19, 1)))).poses.values():
        np.testing.assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-6)
