"""What a robot_state_publisher would make of a URDF, worked out without the package's own geometry."""

from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation


def numbers(element, name):
    return np.array(element.get(name).split(), float)


def origin(element):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", numbers(element.find("origin"), "rpy")).as_matrix()
    pose[:3, 3] = numbers(element.find("origin"), "xyz")
    return pose


def urdf_edges(text, positions):
    """By child link, the parent and the pose of each joint that is fixed or has a position."""
    edges = {}
    for joint in ElementTree.fromstring(text).findall("joint"):
        motion, kind = np.eye(4), joint.get("type")
        if kind != "fixed":
            if joint.get("name") not in positions:
                continue
            step = numbers(joint.find("axis"), "xyz") * positions[joint.get("name")]
            if kind == "revolute":
                motion[:3, :3] = Rotation.from_rotvec(step).as_matrix()
            else:
                motion[:3, 3] = step
        edges[joint.find("child").get("link")] = joint.find("parent").get("link"), origin(joint) @ motion
    return edges
