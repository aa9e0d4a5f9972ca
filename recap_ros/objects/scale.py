"""An object's size in metres, from a depth image."""

from __future__ import annotations

import numpy as np

from recap_ros.frame import Frame
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

_POINTS_PER_PART = 200
_LEAST_POINTS = 30
_AGREEMENT = 0.05
_LEAST_AGREEING = 0.6
_PLAUSIBLE = 2.0
"""The factor by which a measured width may differ from the category's. Beyond it, the depth is of something else."""


def measured_width(frame: Frame, solver: Solver, pose: Pose, estimate: Estimate) -> float | None:
    """The width that brings the posed model onto the frame's depth; None if there is too little, or it fits none."""
    if frame.depth is None:
        return None
    chosen = estimate.spread(_POINTS_PER_PART)
    points = solver.points(pose, estimate.parts[chosen], estimate.coordinates[chosen])
    widths = frame.depth_at(frame.camera.project(points)) / points[:, 2]
    widths = widths[np.isfinite(widths)]
    if len(widths) < _LEAST_POINTS:
        return None
    width = float(np.median(widths))
    agreed = (np.abs(widths - width) < _AGREEMENT * width).mean() >= _LEAST_AGREEING
    return width if agreed and 1 / _PLAUSIBLE < width / solver.category.width < _PLAUSIBLE else None
