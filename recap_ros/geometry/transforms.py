"""Rigid transforms as 4x4 matrices, named `target_from_source`."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import mat2quat

from recap_ros.arrays import Array

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def rotation_matrix(vector: ArrayLike) -> Array:
    """The 3x3 rotation about `vector` by its length."""
    return cv2.Rodrigues(np.array(vector, np.float64))[0]


def rigid(rotation: ArrayLike | None = None, translation: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """The transform that rotates, then translates."""
    transform = np.eye(4)
    if rotation is not None:
        transform[:3, :3] = rotation
    transform[:3, 3] = translation
    return transform


def invert(transform: Array) -> Array:
    """The inverse of a rigid transform."""
    rotation = transform[:3, :3].T
    return rigid(rotation, -rotation @ transform[:3, 3])


def apply(transform: Array, points: Array) -> Array:
    """Transform points (..., 3)."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def quaternion(transform: Array) -> tuple[float, float, float, float]:
    """The rotation of a 3x3 or 4x4 matrix as x, y, z, w."""
    w, x, y, z = mat2quat(transform[:3, :3]).tolist()
    return x, y, z, w


def cross(first: Array, second: Array) -> Array:
    """The cross product along the last axis, without `np.cross`'s overhead on small arrays."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def facing(direction: Array, down: ArrayLike = (0.0, 1.0, 0.0)) -> Array:
    """The rotation of an optical frame whose z is `direction` and whose y is as near to `down` as it can be."""
    z = direction / np.linalg.norm(direction)
    x = cross(np.asarray(down, np.float64), z)
    x /= np.linalg.norm(x)
    return np.stack([x, cross(z, x), z], 1)


def angle_between(first: Array, second: Array) -> float:
    """The angle between two 3-vectors, in radians."""
    return float(np.arctan2(np.linalg.norm(cross(first, second)), first @ second))
