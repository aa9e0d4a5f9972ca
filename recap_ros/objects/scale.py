"""An object's size in metres: from a depth image, else as configured, else its category's."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from recap_ros.frame import Frame, ScaleSource
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

_POINTS_PER_PART = 200
_LEAST_POINTS = 30
_AGREEMENT = 0.05
_LEAST_AGREEING = 0.6
_PLAUSIBLE_FACTOR, _PLAUSIBLE_SPREADS = 2.0, 4.0
"""A width that is further than both of these from the expected one is the depth of something else."""
_LARGEST_CHANGE = 0.15
"""Likewise for one that differs by this share from the track's, unless it does so at several keyframes running."""
_DOUBTS = 3
_SPREADS = {"depth": 0.006, "configured": 0.015}


@dataclass(eq=False)
class Scale:
    """What is known of one object's width in metres."""

    category: Category
    configured: float | None = None
    measured: float | None = None
    _doubts: int = 0

    @property
    def width(self) -> float:
        """The best of the widths."""
        return self.measured or self.configured or self.category.width

    @property
    def source(self) -> ScaleSource:
        """Where that comes from."""
        return "depth" if self.measured else "configured" if self.configured else "prior"

    @property
    def spread(self) -> float:
        """The standard deviation of its logarithm."""
        return _SPREADS.get(self.source, self.category.spread)

    def measure(self, frame: Frame, solver: Solver, pose: Pose, estimate: Estimate) -> bool:
        """Take the width that brings the posed model onto the frame's depth; False if there is none to trust."""
        width = _fitting_width(frame, solver, pose, estimate)
        plausible = max(math.log(_PLAUSIBLE_FACTOR), _PLAUSIBLE_SPREADS * self.category.spread)
        if width is None or abs(math.log(width / (self.configured or self.category.width))) > plausible:
            return False
        self._doubts = self._doubts + 1 if self.measured and abs(width / self.measured - 1) > _LARGEST_CHANGE else 0
        if self._doubts in (0, _DOUBTS):
            self.measured, self._doubts = width, 0
        return True


def _fitting_width(frame: Frame, solver: Solver, pose: Pose, estimate: Estimate) -> float | None:
    if frame.depth is None:
        return None
    chosen = estimate.spread(_POINTS_PER_PART)
    points = solver.points(pose, estimate.parts[chosen], estimate.coordinates[chosen])
    widths = frame.depth_at(frame.camera.project(points)) / points[:, 2]
    widths = widths[widths > 0]
    if len(widths) < _LEAST_POINTS:
        return None
    width = float(np.median(widths))
    return width if (np.abs(widths - width) < _AGREEMENT * width).mean() >= _LEAST_AGREEING else None
