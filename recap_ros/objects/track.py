"""One object over time: edges carry it from frame to frame, and keyframes correct it."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.edges import Edges
from recap_ros.objects.lens import Lens
from recap_ros.objects.model import ObjectModel, Sighting
from recap_ros.objects.pose import SHIFT, TURN, Belief, Pose
from recap_ros.objects.scale import measured_width
from recap_ros.objects.swatches import Swatches

_KEEP_SCORE = 0.35
_LEAST_EDGES = 12
_LEAST_EDGE_SHARE = 0.6
_AGREEING_SIGMAS = 2.5
_EDGE_ITERATIONS = 3
_KEYFRAME_MOTION = 0.15
"""The turn or joint motion after which the edges look too different from their profiles."""
_KEYFRAME_CHANGE = 0.2
_SHORTEST_PERIOD = 0.09
"""A surface that keeps changing, such as a screen with a film, calls for keyframes no faster than this."""
_LONGEST_STEP = 0.25
_MOTION_PER_SECOND = {"turn": 0.35, "shift": 1.5, "state": 1.5, "shape": 1e-3}
_DRIFT_PER_ROOT_SECOND = {"turn": 0.01, "shift": 0.03, "state": 0.015, "shape": 0.1}
_DRIFT_PER_MOTION = 0.5
_EXPECTED_SIGMAS = 4.0
_SAME_POSE_SIGMAS = 7.0
_VELOCITY_SECONDS = 0.04
_WIDTH_GAIN = 0.5


class Track:
    """The filtered pose of one object at `stamp`, its `velocity` as a step per second, and its last `sighting`.

    `width` is in metres, once depth has measured it.
    """

    def __init__(self, model: ObjectModel, frame: Frame, sighting: Sighting) -> None:
        self._model, self._solver = model, model.solver
        self.belief = sighting.fit.belief
        self.stamp = self._looked = frame.stamp
        self.velocity: Array = np.zeros(len(self.belief.covariance))
        self.width: float | None = None
        self._keep(frame, sighting)

    @property
    def pose(self) -> Pose:
        """The current pose."""
        return self.belief.pose

    def update(self, frame: Frame, keyframe_period: float) -> bool:
        """Move on to a later frame; False if the object is no longer seen."""
        before, elapsed = self.pose, frame.stamp - self.stamp
        followed = self.follow(frame) if elapsed < _LONGEST_STEP else None
        growth = before.covariance(**_DRIFT_PER_ROOT_SECOND) * elapsed
        if followed is None:
            growth += before.covariance(**_MOTION_PER_SECOND) * (2 * min(elapsed, 1.0)) ** 2
        self.belief = Belief(followed or before, self.belief.covariance + growth)
        # A keyframe's correction is no motion, unless nothing else has measured this frame's.
        moved_to = self.pose
        changed = followed is None or self._swatches.changed(frame, self._solver, self.pose) > _KEYFRAME_CHANGE
        due = min(_SHORTEST_PERIOD, keyframe_period) if changed else keyframe_period
        if followed is None or frame.stamp - self._looked >= due or self._moved_far():
            self._looked = frame.stamp
            sighting = self._model.settle(frame, Lens.around(self._solver.corners(self.pose)), self.pose.rotation)
            if sighting is not None and self._confirmed_by(sighting):
                if self._correct(sighting.fit.belief) and followed is None:
                    moved_to = self.pose
                self._keep(frame, sighting)
            elif changed or self._moved_far():
                return False
        rate = moved_to.step_from(before) / elapsed
        rate[before.joints.stop :] = 0
        self.velocity += (rate - self.velocity) * (1 - np.exp(-elapsed / _VELOCITY_SECONDS))
        self.stamp = frame.stamp
        return True

    def follow(self, frame: Frame) -> Pose | None:
        """The pose to which the edges have moved in a later frame; None if too few of them are found."""
        elapsed = frame.stamp - self.stamp
        constraints = self._edges.match(frame, self._solver, self.pose.moved(self.velocity * elapsed))
        if len(constraints.parts) < _LEAST_EDGES:
            return None
        # Half the velocity, so that a motion which the edges cannot see dies away.
        expected = self.pose.moved(self.velocity * elapsed / 2)
        prior = Belief(expected, expected.covariance(**_MOTION_PER_SECOND) * elapsed**2)
        fit = self._solver.fit(constraints, prior, _EDGE_ITERATIONS)
        parts = len(self._model.category.parts)
        agreeing = np.bincount(constraints.parts[np.abs(fit.misses) < _AGREEING_SIGMAS], minlength=parts)
        enough = agreeing >= _LEAST_EDGE_SHARE * np.bincount(self._edges.parts, minlength=parts)
        return fit.belief.pose if enough.all() else None

    def _confirmed_by(self, sighting: Sighting) -> bool:
        """A shut object can look like any box, so a fit in just the expected place needs no good score."""
        return sighting.score >= _KEEP_SCORE or self._carried().distance(sighting.fit.belief) < _EXPECTED_SIGMAS

    def _carried(self) -> Belief:
        """The belief, allowing for the edges' drift since the keyframe."""
        drift = np.diag((_DRIFT_PER_MOTION * self.pose.step_from(self._key_pose)) ** 2)
        return Belief(self.pose, self.belief.covariance + drift)

    def _moved_far(self) -> bool:
        step = self.pose.step_from(self._key_pose)
        turned = max(np.linalg.norm(step[TURN]), np.linalg.norm(step[SHIFT]) / np.linalg.norm(self.pose.translation))
        return bool(max(turned, np.abs(step[self.pose.joints]).max()) > _KEYFRAME_MOTION)

    def _correct(self, measured: Belief) -> bool:
        """Average a keyframe's fit with the track. If the two disagree, it replaces the track: then False."""
        carried = self._carried()
        agree = carried.distance(measured) < _SAME_POSE_SIGMAS
        self.belief = carried.fused(measured) if agree else measured
        return agree

    def _keep(self, frame: Frame, sighting: Sighting) -> None:
        self.sighting, self._key_pose = sighting, self.pose
        self._edges = Edges.of(frame, self._solver, self.pose, sighting)
        self._swatches = Swatches.of(frame, self._solver, self.pose, sighting.estimate)
        if width := measured_width(frame, self._solver, self.pose, sighting.estimate):
            self.width = width if self.width is None else self.width + _WIDTH_GAIN * (width - self.width)
