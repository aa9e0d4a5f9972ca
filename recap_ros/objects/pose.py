"""An object's pose with its uncertainty. Lengths are in base widths, since one image does not give the scale."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid, rotation_matrix

TURN, SHIFT = slice(0, 3), slice(3, 6)


@dataclass(frozen=True, eq=False)
class Pose:
    """The base's `rotation` and `translation` in the camera's frame, the joint `states` and the layout's `shape`.

    A `mirrored` object is the mirror image of its category's layout.

    A step between poses is one vector: a turn about the camera's axes, a shift, then the states and the shape.
    """

    rotation: Array
    translation: Array
    states: Array
    shape: Array
    mirrored: bool = False

    @property
    def camera_from_base(self) -> Array:
        """The base's 4x4 transform."""
        return rigid(self.rotation, self.translation)

    @property
    def joints(self) -> slice:
        """Where the states stand in a step."""
        return slice(6, 6 + len(self.states))

    def moved(self, step: Array) -> Pose:
        """The pose after a step."""
        rotation = rotation_matrix(step[TURN]) @ self.rotation
        states, shape = self.states + step[self.joints], self.shape + step[self.joints.stop :]
        return Pose(rotation, self.translation + step[SHIFT], states, shape, self.mirrored)

    def step_from(self, other: Pose) -> Array:
        """The step that leads from `other` to this pose."""
        turn = cv2.Rodrigues(self.rotation @ other.rotation.T)[0][:, 0]
        differences = self.translation - other.translation, self.states - other.states, self.shape - other.shape
        return np.concatenate([turn, *differences])

    def covariance(self, turn: float, shift: float, state: float, shape: float) -> Array:
        """The covariance of a step whose four kinds of entry have these standard deviations."""
        return np.diag(np.repeat(np.square([turn, shift, state, shape]), [3, 3, len(self.states), len(self.shape)]))


@dataclass(frozen=True, eq=False)
class Belief:
    """A pose and the covariance of the step to the true one."""

    pose: Pose
    covariance: Array

    def distance(self, other: Belief) -> float:
        """How many standard deviations two independent beliefs are apart."""
        if self.pose.mirrored != other.pose.mirrored:
            return math.inf
        step = other.pose.step_from(self.pose)
        return float(np.sqrt(step @ np.linalg.solve(self.covariance + other.covariance, step)))

    def fused(self, other: Belief) -> Belief:
        """The product of two independent beliefs."""
        gain = np.linalg.solve(self.covariance + other.covariance, self.covariance).T
        pose = self.pose.moved(gain @ other.pose.step_from(self.pose))
        return Belief(pose, self.covariance - gain @ self.covariance)
