"""Noticing that an object's surface no longer looks as its pose says it should.

Edges alone can miss that: those of a shut lid lie on the base's, which stay put when it opens.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

_PER_PART = 48
_NOISE_LEVELS = 9.0
_SHADING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Swatches:
    """The brightness `levels` (N,) at points of the parts, in a keyframe."""

    parts: Array
    coordinates: Array
    levels: Array

    @classmethod
    def of(cls, frame: Frame, solver: Solver, pose: Pose, estimate: Estimate) -> Swatches:
        """Take them where the network saw the object."""
        chosen = estimate.spread(_PER_PART)
        blank = cls(estimate.parts[chosen], estimate.coordinates[chosen], np.zeros(0))
        return replace(blank, levels=blank._read(frame, solver, pose))

    def changed(self, frame: Frame, solver: Solver, pose: Pose) -> float:
        """The share of the points in view that look different in this frame."""
        differences = np.abs(self._read(frame, solver, pose) - self.levels)
        different = differences > _NOISE_LEVELS + _SHADING_SHARE * self.levels
        return int(different.sum()) / max(int(np.isfinite(differences).sum()), 1)

    def _read(self, frame: Frame, solver: Solver, pose: Pose) -> Array:
        u, v = frame.camera.project(solver.points(pose, self.parts, self.coordinates)).T.astype(np.float32)
        inside = (np.minimum(u, v) >= 0) & (u <= frame.camera.width - 1) & (v <= frame.camera.height - 1)
        return np.where(inside, cv2.remap(frame.grey, u[None].copy(), v[None].copy(), cv2.INTER_LINEAR)[0], np.nan)
