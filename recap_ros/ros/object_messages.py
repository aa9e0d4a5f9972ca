"""Articulated objects as joint states, status values, point clouds and detections."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovariance, Vector3
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Header

from recap_ros.geometry.transforms import apply, invert, rigid
from recap_ros.objects.result import ArticulatedObject
from recap_ros.ros.messages import cloud_message, optional_messages, pose_message, xyz
from recap_ros.ros.settings import has_scale
from recap_ros.ros.status import box_text

VISION = optional_messages("vision_msgs")

SURFACE_POINT = np.dtype([*((name, "<f4") for name in "xyz"), ("object", "<u4"), ("part", "<u4")])
"""One point of `objects/points`."""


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


def object_values(item: ArticulatedObject, metric: bool) -> dict[str, object]:
    """What `objects/status` says of a tracked object."""
    return {
        "category": item.category,
        "score": item.score,
        "bbox": box_text(item.box),
        "scale": item.scale,
        **({"sigma": f"{item.sigma:.4f}"} if metric else {}),
        "parts": " ".join(part.name for part in item.parts),
        "unobserved": " ".join(joint.name for joint, _ in item.unobserved),
        "grip": "none" if item.grip is None else "handle" if item.grip.handle else "edge",
    }


def surface_cloud(header: Header, objects: Mapping[int, ArticulatedObject]) -> PointCloud2:
    """The predicted surfaces of objects, which are given by their index in the status."""
    blocks = [np.zeros(0, SURFACE_POINT)]
    for index, item in objects.items():
        for number, part in enumerate(item.parts):
            block = np.zeros(len(part.surface), SURFACE_POINT)
            block["x"], block["y"], block["z"] = part.points.T
            block["object"], block["part"] = index, number
            blocks.append(block)
    return cloud_message(header, np.concatenate(blocks), dense=True)


def detections_message(header: Header, objects: Iterable[ArticulatedObject]) -> Any:
    """A Detection3DArray. Each has the base's pose, and a box that is oriented like the base and holds all parts."""
    detections = []
    for item in objects:
        base = item.parts[0].camera_from_part
        corners = apply(invert(base), np.concatenate([part.corners for part in item.parts]))
        low, high = corners.min(0), corners.max(0)
        box = VISION.BoundingBox3D(
            center=pose_message(base @ rigid(None, (low + high) / 2)), size=xyz(high - low, Vector3)
        )
        result = VISION.ObjectHypothesisWithPose(
            hypothesis=VISION.ObjectHypothesis(class_id=item.category, score=float(item.score)),
            pose=PoseWithCovariance(pose=pose_message(base), covariance=item.covariance.astype(np.float64).ravel()),
        )
        detections.append(VISION.Detection3D(header=header, id=item.id, results=[result], bbox=box))
    return VISION.Detection3DArray(header=header, detections=detections)
