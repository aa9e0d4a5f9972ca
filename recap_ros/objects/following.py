"""Moving a pose onto the edges that a later frame shows."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.edges import Edges
from recap_ros.objects.pose import Belief, Pose
from recap_ros.objects.solver import Constraints, Solver

MOTION_PER_SECOND = {"turn": 0.35, "shift": 1.5, "state": 1.5, "shape": 1e-3}
AT_REST = 1e-3
"""The freedom of a base that is known to stand still, as a share of the usual."""

_LEAST_EDGES = 12
_LEAST_BASE_EDGES = 6
_LEAST_PART_EDGES = 3
_LEAST_EDGE_SHARE = 0.6
_AGREEING_SIGMAS = 2.5
_UNMOVED_SIGMAS, _UNMOVED_SHARE = 0.5, 0.75
_ITERATIONS = 2


def follow(
    frame: Frame, solver: Solver, edges: Edges, pose: Pose, step: Array, seconds: float, freedom: float
) -> tuple[Pose, Array] | None:
    """Where a pose has got to, some seconds later and about a `step` on, and which of its joints the edges show.

    None if too few edges are found. The base moves by `freedom` times the usual, and not at all if its own
    edges have stayed where they were.
    """
    constraints, in_view = edges.match(frame, solver, pose.moved(step))
    if len(constraints.parts) < _LEAST_EDGES:
        return None
    resting = freedom > AT_REST and _base_unmoved(solver, pose, constraints)
    for allowed in (AT_REST, freedom) if resting else (freedom,):
        shares = np.r_[np.full(6, allowed), np.ones(len(step) - 6)]
        # Half the step, so that a motion which the edges cannot see dies away.
        expected = pose.moved(step * (shares > AT_REST) / 2)
        prior = Belief(expected, expected.covariance(**MOTION_PER_SECOND) * (seconds * shares) ** 2)
        fit = solver.fit(constraints, prior, _ITERATIONS)
        parts = len(solver.category.parts)
        agreeing = np.bincount(constraints.parts[np.abs(fit.misses) < _AGREEING_SIGMAS], minlength=parts)
        if resting and allowed == AT_REST and solver.category.recessed:
            agreeing[0] = in_view[0]
        if (agreeing >= _LEAST_EDGE_SHARE * in_view).all():
            return fit.belief.pose, agreeing[1:] >= _LEAST_PART_EDGES
    return None


def _base_unmoved(solver: Solver, pose: Pose, constraints: Constraints) -> bool:
    """Without edges enough to tell, only what is built in is taken to stand still."""
    on_base = constraints.parts == 0
    if on_base.sum() < _LEAST_BASE_EDGES:
        return solver.category.recessed
    points = solver.points(pose, constraints.parts[on_base], constraints.coordinates[on_base])
    angles = np.abs((constraints.normals[on_base] * points).sum(1)) / np.linalg.norm(points, axis=1)
    unmoved = angles < _UNMOVED_SIGMAS * constraints.sigmas[on_base]
    # Some of the furniture's edges are on neighbours, which may move: a few that stay, level and upright, are enough.
    slants = np.abs(constraints.normals[on_base, :2]).argmax(1)
    pinned = solver.category.recessed and np.bincount(slants[unmoved], minlength=2).min() >= _LEAST_BASE_EDGES
    return bool(pinned or unmoved.mean() >= _UNMOVED_SHARE)
