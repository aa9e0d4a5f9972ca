"""What a track keeps of its last sighting."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.edges import Edges
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import SHIFT, TURN, Pose
from recap_ros.objects.solver import Solver
from recap_ros.objects.swatches import Swatches

NEARLY_SHUT = 0.2
AJAR = 0.025
_LEAST_POINTS = 8
_UNKNOWN_STATE = 0.175
"""A joint that a fit leaves this uncertain is known from the network's regression alone."""


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A sighting, the track's `pose` after it, and how the object looked there.

    `surfaces` are the box coordinates at which each part was seen. For each joint, `measured` says whether the sighting
    shows it, and `plain` whether its part has too few edges to be followed by.
    """

    stamp: float
    sighting: Sighting
    pose: Pose
    edges: Edges
    swatches: Swatches
    surfaces: list[Array]
    measured: Array
    plain: Array

    @classmethod
    def of(cls, frame: Frame, solver: Solver, pose: Pose, sighting: Sighting) -> Keyframe:
        """Take one."""
        estimate, edges = sighting.estimate, Edges.of(frame, solver, pose, sighting)
        surfaces = [estimate.coordinates[estimate.parts == part] for part in range(len(pose.states) + 1)]
        shown = np.array([len(surface) >= _LEAST_POINTS for surface in surfaces[1:]])
        known = np.sqrt(sighting.fit.belief.covariance.diagonal()[pose.joints]) < _UNKNOWN_STATE
        # A shut lid hides its base, and is seen to be shut all the same.
        measured = shown & (known | (pose.states < NEARLY_SHUT))
        plain = np.bincount(edges.parts, minlength=len(surfaces))[1:] < _LEAST_POINTS
        swatches = Swatches.of(frame, solver, pose, estimate)
        return cls(frame.stamp, sighting, pose, edges, swatches, surfaces, measured, plain)

    def opened_by(self, pose: Pose) -> bool:
        """Whether a joint that was shut has clearly moved at another pose."""
        return bool(((self.pose.states < AJAR) & (np.abs(pose.states - self.pose.states) > AJAR)).any())

    def motion_to(self, pose: Pose) -> float:
        """The largest turn, shift over distance, or joint motion from the keyframe's pose to another."""
        step = pose.step_from(self.pose)
        turned = max(np.linalg.norm(step[TURN]), np.linalg.norm(step[SHIFT]) / np.linalg.norm(pose.translation))
        return float(max(turned, np.abs(step[pose.joints]).max()))
