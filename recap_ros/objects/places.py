"""Where an object is in the image, and whether two poses are of one object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

SAME_OUTLINE = 0.55
_SAME_FOOTPRINT = 0.35
_OCCUPIED = 0.25
_FAR_OUTSIDE = 1e4


@dataclass(frozen=True, eq=False)
class Place:
    """An object's pose as a camera sees it."""

    solver: Solver
    pose: Pose
    camera: Camera

    @cached_property
    def _pixels(self) -> Array:
        return self.camera.project(self.solver.extent(self.pose)).clip(-_FAR_OUTSIDE, _FAR_OUTSIDE)

    @cached_property
    def box(self) -> Array:
        """The box around what can be seen of it, within the image."""
        return boxes.clip(boxes.bounds(self._pixels), self.camera.width, self.camera.height)

    @property
    def in_view(self) -> float:
        """The share of its outline that is inside the image."""
        whole = cv2.convexHull(boxes.corners(np.array([0, 0, self.camera.width, self.camera.height], np.float32)))
        return _shared(self._outline, whole) / max(cv2.contourArea(self._outline), 1e-6)

    @cached_property
    def _outline(self) -> Array:
        return cv2.convexHull(self._pixels.astype(np.float32))

    @cached_property
    def _shut(self) -> Place:
        return replace(self, pose=replace(self.pose, states=np.zeros_like(self.pose.states)))

    def overlap(self, other: Place) -> float:
        """The intersection over union of two objects' outlines."""
        shared = _shared(self._outline, other._outline)
        return shared / max(cv2.contourArea(self._outline) + cv2.contourArea(other._outline) - shared, 1e-6)

    def likeness(self, other: Place) -> float:
        """How far two objects of a category would overlap when shut, which tells a pulled drawer from those behind it.

        A thing that stands free may be too flat for that, so its overlap as it is counts too.
        """
        if not boxes.intersection(self.box, other.box):
            return 0.0
        as_they_are = 0.0 if self.solver.category.recessed else self.overlap(other) * _SAME_FOOTPRINT / SAME_OUTLINE
        return max(self._shut.overlap(other._shut), as_they_are)

    def same(self, other: Place) -> bool:
        """Whether two poses of a category are of one object."""
        return self.likeness(other) > _SAME_FOOTPRINT

    def occupied(self, others: Sequence[Place]) -> bool:
        """Whether it is one of the others, or is built in where they leave no room: a rail or a panel of theirs."""
        if any(other.same(self) for other in others):
            return True
        front = self._shut._outline
        covered = sum(_shared(front, other._shut._outline) for other in others)
        return self.solver.category.recessed and covered > _OCCUPIED * cv2.contourArea(front)


def _shared(first: Array, second: Array) -> float:
    return max(cv2.intersectConvexConvex(first, second)[0], 0.0) if min(len(first), len(second)) > 2 else 0.0
