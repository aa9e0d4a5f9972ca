"""A track as a metric result."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import CENTRE, SIZE, JointType
from recap_ros.geometry.transforms import cross, rigid
from recap_ros.objects.result import Grip, Part

_FACE_CENTRES = np.concatenate([np.eye(3), -np.eye(3)]) / 2
_UP = np.array([0.0, 0.0, 1.0])


def free_edge(kind: JointType, axis: Array, layout: Array) -> Array:
    """The box coordinates of the side farthest from a hinge, or of the upper edge of a sliding part's front."""
    if kind == "prismatic":
        return np.clip((axis + _UP) / 2, -0.5, 0.5)
    levers = cross(layout[CENTRE] + _FACE_CENTRES * layout[SIZE], axis)
    return _FACE_CENTRES[np.linalg.norm(levers, axis=1).argmax()]


def grip_on(part: Part, coordinates: Array, handle: bool) -> Grip:
    """The grip at box coordinates of a part."""
    return Grip(part.name, rigid(part.camera_from_part[:3, :3], part.at(coordinates)), handle)
