"""Image boxes as (..., 4) arrays of left, top, right, bottom."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array


def bounds(pixels: Array) -> Array:
    """The box around pixels (N, 2)."""
    return np.concatenate([pixels.min(0), pixels.max(0)])


def corners(box: Array) -> Array:
    """The (4, 2) corners of one box."""
    return box[[[0, 1], [2, 1], [0, 3], [2, 3]]]


def clip(box: Array, width: int, height: int) -> Array:
    """The part of a box that lies inside an image."""
    return np.clip(box, 0, (width - 1, height - 1, width - 1, height - 1))


def area(box: Array) -> Array:
    """The area of each box; zero for an inverted one."""
    return np.maximum(box[..., 2:] - box[..., :2], 0).prod(-1)


def intersection(first: Array, second: Array) -> Array:
    """The area that boxes share, with broadcasting."""
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return area(np.concatenate([low, high], -1))


def iou(first: Array, second: Array) -> Array:
    """Intersection over union, with broadcasting."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-9)


def to_xywh(box: Array) -> Array:
    """The same boxes as x, y, width, height."""
    return np.concatenate([box[..., :2], box[..., 2:] - box[..., :2]], -1)


def from_xywh(box: Array) -> Array:
    """Boxes from x, y, width, height."""
    return np.concatenate([box[..., :2], box[..., :2] + box[..., 2:]], -1)
