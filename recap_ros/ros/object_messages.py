"""Articulated objects as TF and joint states."""

from __future__ import annotations

from collections.abc import Sequence

from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from recap_ros.geometry.transforms import invert
from recap_ros.objects.result import ArticulatedObject
from recap_ros.ros.messages import transform_message
from recap_ros.ros.settings import SCALE_SOURCES

_HOME_NAMESPACES = ("/", "/recap")


def frame_prefix(setting: str, namespace: str) -> str:
    """The prefix that a `frame_prefix` parameter gives, such that two namespaces never share a frame."""
    if setting != "auto":
        return setting.lstrip("/")
    return "" if namespace in _HOME_NAMESPACES else f"{namespace.strip('/')}/"


def has_scale(item: ArticulatedObject, required: str) -> bool:
    """Whether an object's scale comes from the required source or a stronger one."""
    return SCALE_SOURCES.index(item.scale) <= SCALE_SOURCES.index(required)


def tf_message(header: Header, objects: Sequence[ArticulatedObject], prefix: str) -> TFMessage:
    """The image's frame → each base → the parts that its joints move."""
    transforms = []
    for item in objects:
        poses = {part.name: part.camera_from_part for part in item.parts}
        frames = {name: f"{prefix}{item.id}/{name}" for name in poses}
        base = item.parts[0].name
        transforms.append(transform_message(header.stamp, header.frame_id, frames[base], poses[base]))
        for joint in item.joints:
            pose = invert(poses[joint.parent]) @ poses[joint.child]
            transforms.append(transform_message(header.stamp, frames[joint.parent], frames[joint.child], pose))
    return TFMessage(transforms=transforms)


def joint_state_message(header: Header, objects: Sequence[ArticulatedObject], required_scale: str) -> JointState:
    """Every joint's position and velocity. An angle needs no scale; a slide is left out without the required one."""
    joints = {
        f"{item.id}/{joint.name}": joint
        for item in objects
        for joint in item.joints
        if joint.type == "revolute" or has_scale(item, required_scale)
    }
    return JointState(
        header=header,
        name=list(joints),
        position=[float(joint.position) for joint in joints.values()],
        velocity=[float(joint.velocity) for joint in joints.values()],
    )
