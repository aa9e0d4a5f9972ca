from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from urdf_reader import numbers, origin, urdf_edges

from hand_built import laptop
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.objects.result import ArticulatedObject, Grip, Joint, Part
from recap_ros.ros.descriptions import Description


def random_object(seed, positions=(0.7, 0.2)):
    """A base with a hinged and a sliding part, on axes that point anywhere."""
    rng = np.random.default_rng(seed)
    base = rigid(rotation_matrix(rng.normal(size=3)), rng.normal(size=3))
    parts, joints = [Part("base", base, rng.uniform(0.1, 1, 3), np.zeros(3))], []
    for name, kind, position in zip(("door", "tray"), ("revolute", "prismatic"), positions, strict=True):
        axis = rotation_matrix(rng.normal(size=3))[0]
        motion = rigid(rotation_matrix(axis * position)) if kind == "revolute" else rigid(None, axis * position)
        pose = base @ rigid(None, rng.normal(size=3)) @ motion
        parts.append(Part(name, pose, rng.uniform(0.1, 1, 3), rng.normal(size=3)))
        joints.append(
            Joint(f"{name}_joint", kind, "base", name, position, 0, base[:3, :3] @ axis, pose[:3, 3], (-1, 2))
        )
    grip = Grip("tray", pose @ rigid(None, rng.normal(size=3)))
    return ArticulatedObject("box_1", "box", 1.0, np.zeros(4), "prior", tuple(parts), tuple(joints), grip)


@pytest.mark.parametrize("seed", range(10))
def test_the_urdf_of_one_opening_places_the_parts_and_the_grip_at_another(seed):
    description, item = Description.of(random_object(seed), "left/"), random_object(seed, (1.9, -0.3))
    assert description.covers(Description.of(item, "left/"))
    theirs = urdf_edges(description.text, {f"box_1/{joint.name}": joint.position for joint in item.joints})
    poses = {"camera": np.eye(4)}
    for parent, child, pose in description.edges(item, "camera"):
        poses[child] = poses[parent] @ pose
        if parent != "camera":
            assert theirs[child][0] == parent
            np.testing.assert_allclose(theirs.pop(child)[1], pose, atol=1e-5)
    assert not theirs
    for name, pose in [
        *((part.name, part.camera_from_part) for part in item.parts),
        ("grip", item.grip.camera_from_grip),
    ]:
        np.testing.assert_allclose(poses[f"left/box_1/{name}"], pose, atol=1e-9)


def test_links_have_collision_boxes_and_joints_have_limits():
    robot = ElementTree.fromstring(Description.of(laptop(), '<"&').text)
    _, lid = robot.findall("link")
    assert lid.get("name") == '<"&laptop_1/lid'
    for shape in (lid.find("collision"), lid.find("visual")):
        np.testing.assert_allclose(numbers(shape.find("geometry/box"), "size"), (0.22, 0.32, 0.01))
        np.testing.assert_allclose(origin(shape), rigid(None, (0.11, 0, 0.005)))
    assert robot.find("joint/limit").attrib.keys() == {"lower", "upper", "effort", "velocity"}
    assert float(robot.find("joint/limit").get("upper")) == pytest.approx(np.pi)


def test_a_joint_that_is_not_observed_is_described_but_has_no_frame():
    whole = random_object(0)
    hidden = ((whole.joints[1], whole.parts[2]),)
    item = replace(whole, parts=whole.parts[:2], joints=whole.joints[:1], grip=None, unobserved=hidden)
    assert 'name="box_1/tray_joint"' in Description.of(item, "").text
    assert Description.of(whole, "").covers(Description.of(item, ""))
    assert not Description.of(item, "").covers(Description.of(whole, ""))
    assert [child for _, child, _ in Description.of(whole, "").edges(item, "camera")] == ["box_1/base", "box_1/door"]


def test_a_description_outlasts_noise_but_not_another_size_or_hinge_side():
    def covers(item, sigma=0):
        return Description.of(laptop(0), "").covers(Description.of(item, ""), sigma)

    item = laptop(0)
    base, lid = item.parts
    assert covers(replace(item, parts=(replace(base, size=base.size + 0.002), lid)))
    assert not covers(replace(item, parts=(replace(base, size=base.size + 0.005), lid)))
    assert covers(replace(item, parts=(replace(base, size=base.size + 0.005), lid)), sigma=0.06)
    assert not covers(replace(item, joints=(replace(item.joints[0], axis=-item.joints[0].axis),)))
