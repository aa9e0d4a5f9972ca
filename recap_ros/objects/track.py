"""One object over time: edges carry it from frame to frame, and keyframes correct it."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.edges import Edges
from recap_ros.objects.lens import Lens
from recap_ros.objects.model import ObjectModel, Sighting
from recap_ros.objects.pose import SHIFT, TURN, Belief, Pose

_KEEP_SCORE = 0.35
_LEAST_EDGES = 12
_LEAST_EDGE_SHARE = 0.5
_AGREEING_SIGMAS = 2.5
_KEYFRAME_MOTION = 0.15
"""The turn or joint motion after which the edges look too different from their profiles."""
_LONGEST_STEP = 0.25
_MOTION_PER_SECOND = {"turn": 0.35, "shift": 1.5, "state": 1.5, "shape": 1e-3}
_DRIFT_PER_ROOT_SECOND = {"turn": 0.01, "shift": 0.03, "state": 0.015, "shape": 0.1}
_DRIFT_PER_MOTION = 0.5
_SAME_POSE_SIGMAS = 7.0
_VELOCITY_SECONDS = 0.06


class Track:
    """The filtered pose of one object. `belief` is its pose in the frame of `stamp`."""

    def __init__(self, model: ObjectModel, frame: Frame, sighting: Sighting) -> None:
        self._model = model
        self.belief = sighting.fit.belief
        self.stamp = frame.stamp
        self.velocity: Array = np.zeros(len(self.belief.covariance))
        self._keep(frame, sighting)

    @property
    def pose(self) -> Pose:
        """The current pose."""
        return self.belief.pose

    def update(self, frame: Frame, keyframe_period: float) -> bool:
        """Move on to a later frame; False if the object is no longer seen."""
        before, elapsed = self.pose, frame.stamp - self.stamp
        followed = elapsed < _LONGEST_STEP and self._follow(frame, elapsed)
        carried = self.pose
        if not followed:
            self._drift(elapsed, np.sqrt(np.diag(before.covariance(**_MOTION_PER_SECOND))) * min(elapsed, 1.0) * 2)
        if not followed or frame.stamp - self._key_stamp >= keyframe_period or self._moved_far():
            if not self._correct(frame):
                return False
            if not followed:
                carried = self.pose if self._continuous else before
        rate = carried.step_from(before) / elapsed
        rate[before.joints.stop :] = 0
        self.velocity += (rate - self.velocity) * (1 - np.exp(-elapsed / _VELOCITY_SECONDS))
        self.stamp = frame.stamp
        return True

    def _follow(self, frame: Frame, elapsed: float) -> bool:
        """Move the pose with the edges; False, with nothing changed, if too few of them are found."""
        solver, expected = self._model.solver, self.pose.moved(self.velocity * elapsed)
        constraints = self._edges.match(frame, solver, expected)
        if len(constraints.parts) < _LEAST_EDGES:
            return False
        motion = expected.covariance(**_MOTION_PER_SECOND) * elapsed**2
        # Half the velocity, so that a motion which the edges cannot see dies away.
        fit = solver.fit(constraints, Belief(self.pose.moved(self.velocity * elapsed / 2), motion), iterations=3)
        parts = len(self._model.category.parts)
        agreeing = np.bincount(constraints.parts[np.abs(fit.misses) < _AGREEING_SIGMAS], minlength=parts)
        if (agreeing < _LEAST_EDGE_SHARE * np.bincount(self._edges.parts, minlength=parts)).any():
            return False
        self.belief = Belief(fit.belief.pose, self.belief.covariance)
        self._drift(elapsed, np.zeros_like(self.velocity))
        return True

    def _drift(self, elapsed: float, sigmas: Array) -> None:
        growth = self.pose.covariance(**_DRIFT_PER_ROOT_SECOND) * elapsed + np.diag(sigmas**2)
        self.belief = Belief(self.pose, self.belief.covariance + growth)

    def _moved_far(self) -> bool:
        step = self.pose.step_from(self._key_pose)
        turned = max(np.linalg.norm(step[TURN]), np.linalg.norm(step[SHIFT]) / np.linalg.norm(self.pose.translation))
        return bool(max(turned, np.abs(step[self.pose.joints]).max()) > _KEYFRAME_MOTION)

    def _correct(self, frame: Frame) -> bool:
        """Run the network. Its fit is averaged with the track, or replaces it if the two disagree."""
        sighting = self._model.settle(frame, Lens.around(self._model.solver.corners(self.pose)), self.pose.rotation)
        if sighting is None or sighting.score < _KEEP_SCORE:
            return False
        self._drift(0.0, _DRIFT_PER_MOTION * self.pose.step_from(self._key_pose))
        measured = sighting.fit.belief
        self._continuous = self.belief.distance(measured) < _SAME_POSE_SIGMAS
        self.belief = self.belief.fused(measured) if self._continuous else measured
        self._keep(frame, sighting)
        return True

    def _keep(self, frame: Frame, sighting: Sighting) -> None:
        self.sighting = sighting
        self._key_stamp, self._key_pose = frame.stamp, self.pose
        self._edges = Edges.of(frame, self._model.solver, self.pose, sighting)
