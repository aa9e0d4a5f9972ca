"""An object's size in metres: from a depth image, else as configured, else by what its category is like."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from recap_ros.frame import Frame, ScaleSource
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.pose import Pose
from recap_ros.objects.ruler import Ruling
from recap_ros.objects.solver import Solver

_POINTS_PER_PART = 200
_LEAST_POINTS = 30
_AGREEMENT = 0.05
_LEAST_AGREEING = 0.6
_PLAUSIBLE_FACTOR, _PLAUSIBLE_SPREADS = 2.0, 4.0
"""A width that is further than both of these from the expected one is the depth of something else."""
_LARGEST_CHANGE = 0.15
"""Likewise for one that differs by this share from the track's, unless it does so several times running."""
_DOUBTS = 3
_AVERAGED = 10
_SPREADS = {"depth": 0.006, "configured": 0.01}
_RULED_SPREAD = 0.04
"""Small laptops have smaller keys."""
_CLEARER = 1.5


@dataclass(eq=False)
class Scale:
    """What is known of one object's width in metres."""

    category: Category
    configured: float | None = None
    measured: float | None = None
    _ruling: Ruling | None = None
    _count: int = 0
    _doubts: int = 0

    @property
    def width(self) -> float:
        """The best of the widths."""
        return self.measured or self.configured or (self._ruling or self.category).width

    @property
    def source(self) -> ScaleSource:
        """Where that comes from."""
        return "depth" if self.measured else "configured" if self.configured else "prior"

    @property
    def spread(self) -> float:
        """The standard deviation of its logarithm."""
        return _SPREADS.get(self.source, _RULED_SPREAD if self._ruling else self.category.spread)

    def rule(self, ruling: Ruling | None) -> None:
        """Narrow the prior. Every change moves the object, so only a much clearer ruling replaces another."""
        if ruling and (self._ruling is None or ruling.clarity > _CLEARER * self._ruling.clarity):
            self._ruling = ruling

    def take(self, width: float | None) -> bool:
        """Average in a width that depth gave; False if it is not to be trusted."""
        plausible = max(math.log(_PLAUSIBLE_FACTOR), _PLAUSIBLE_SPREADS * self.category.spread)
        if width is None or abs(math.log(width / (self.configured or self.category.width))) > plausible:
            return False
        last = self.measured or width
        self._doubts = self._doubts + 1 if abs(width / last - 1) > _LARGEST_CHANGE else 0
        if 0 < self._doubts < _DOUBTS:
            return False
        self._count = 1 if self._doubts else min(self._count + 1, _AVERAGED)
        self.measured, self._doubts = last + (width - last) / self._count, 0
        return True


def fitting_width(frame: Frame, solver: Solver, pose: Pose, estimate: Estimate) -> float | None:
    """The width that brings the posed model onto the frame's depth; None if there is too little, or it fits none."""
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
