"""Bringing a fitted object onto the straight lines that lie on it.

Rims, seams, rows of keys and wood grain mostly run along a part's axes. Their directions fix its rotation far better
than the network's maps do, and those at the edges of its box then fix its place. Other lines count for next to nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.kinematics import BOX_EDGES, UNIT_CORNERS
from recap_ros.geometry.transforms import cross
from recap_ros.objects.lines import Lines
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import TURN, Belief, Pose
from recap_ros.objects.solver import Constraints, Solver

_FEWEST = 3
_END_ON = 0.2
"""An axis that is foreshortened to less than this has no direction in the image."""
_SLACKS = (0.04, 0.02, 0.01, 0.004, 0.0)
"""For each step, how far the pose may still be turned from the lines."""
_OUTLIER_SIGMAS = 2.0
_SHUT, _HELD_SIGMA = 0.08, 1e-3

_PARALLEL = 0.03
_OUTWARD, _REACH, _RIM_SIGMA = 0.015, 0.035, 0.004
"""In base widths: where beside an edge its line is looked for, how far, and how closely a real rim follows its box."""
_LEAST_SUPPORT, _FULL_SUPPORT = 8.0, 40.0
"""In pixels of a line that lies right on the edge."""
_STARTS, _ENDS = UNIT_CORNERS[BOX_EDGES.T]
_FRONT = (_STARTS + _ENDS)[:, 0] == 1


def straightened(frame: Frame, solver: Solver, sighting: Sighting) -> Sighting:
    """The sighting, with its pose refined by the lines on it. Its covariance stays, as a part may be built askew."""
    prior, lines = sighting.fit.belief, Lines.on(frame, sighting)
    if len(lines.lengths) < _FEWEST:
        return sighting
    turning, information = np.equal(solver.articulation(prior.pose).types, "revolute"), np.linalg.inv(prior.covariance)
    # That a drawer is shut is seen from its gaps, and must not change with the turn.
    shut = prior.pose.joints.start + np.flatnonzero(~turning & (prior.pose.states < _SHUT))
    information[shut, shut] += _HELD_SIGMA**-2
    pose = _turned(solver, prior.pose, information, lines)
    if len((rims := _rims(solver, pose, lines)).parts):
        # A rim may be taken for the one beside it, which matters little to the place but much to the angles.
        angles = np.r_[TURN, pose.joints.start + np.flatnonzero(turning)]
        information[angles, angles] += _HELD_SIGMA**-2
        pose = solver.fit(rims, Belief(pose, np.linalg.inv(information)), iterations=1).belief.pose
    return replace(sighting, fit=replace(sighting.fit, belief=replace(prior, pose=pose)))


def _turned(solver: Solver, start: Pose, information: Array, lines: Lines) -> Pose:
    pose = start
    for slack in _SLACKS:
        misses, jacobian = _angles_to_axes(solver, pose, lines)
        variances = lines.sigmas**2 + slack**2
        weighted = jacobian.T / (variances * (1 + misses**2 / (_OUTLIER_SIGMAS**2 * variances)) ** 2)
        gradient = weighted @ misses + information @ pose.step_from(start)
        pose = pose.moved(-np.linalg.solve(weighted @ jacobian + information, gradient))
    return pose


def _angles_to_axes(solver: Solver, pose: Pose, lines: Lines) -> tuple[Array, Array]:
    """The angles (L,) in the image between the lines and their nearest axes, and their Jacobian for a step."""
    articulation, rows = solver.articulation(pose), np.arange(len(lines.sigmas))
    axes = (pose.rotation @ articulation.base_from_parts[:, :3, :3]).swapaxes(1, 2).reshape(-1, 3)
    shown = np.sqrt(np.maximum(1 - (lines.middles @ axes.T) ** 2, 1e-9))
    angles = np.where(lines.parts.repeat(3, 1) & (shown > _END_ON), lines.normals @ axes.T / shown, np.pi)
    nearest = np.abs(angles).argmin(1)
    jacobian = np.zeros((len(rows), pose.joints.stop + len(pose.shape)))
    jacobian[:, TURN] = cross(axes[nearest], lines.normals) / np.maximum(shown[rows, nearest, None], _END_ON)
    turning = (nearest[:, None] // 3 == np.arange(len(pose.states)) + 1) & np.equal(articulation.types, "revolute")
    jacobian[:, pose.joints] = jacobian[:, TURN] @ pose.rotation @ articulation.axes.T * turning
    return angles[rows, nearest], jacobian


def _rims(solver: Solver, pose: Pose, lines: Lines) -> Constraints:
    """For the edges of the boxes that face the camera, the long line that runs closest along each."""
    faces = solver.shown_faces(pose)
    facing = faces > 0
    if solver.category.recessed and solver.category.joints[0].type == "prismatic":
        # Only a drawer's front fills its box.
        facing &= np.outer(np.arange(len(facing)) > 0, _FRONT)
    parts, edges = np.nonzero(facing)
    starts, ends = solver.points(pose, parts, np.stack([_STARTS[edges], _ENDS[edges]]))
    steps = ends - starts
    along = lines.middles @ steps.T
    shown = np.maximum((steps * steps).sum(1) - along**2, 1e-9)
    # (L, E): the share of each edge at which each line's middle lies, and how far the edge is from its plane there.
    shares = (along * (lines.middles @ starts.T) - (steps * starts).sum(1)) / shown
    slopes = lines.normals @ steps.T
    gaps = lines.normals @ starts.T + shares * slopes
    parallel = np.abs(slopes) < np.sqrt(shown) * (_PARALLEL + _OUTLIER_SIGMAS * lines.sigmas[:, None])
    possible = parallel & (np.abs(shares - 0.5) < 0.5) & lines.parts[:, parts]
    # A box bounds its part, so of two lines near an edge of its outline the outer one is likelier to be its own.
    centres = solver.points(pose, parts, np.zeros((len(parts), 3)))
    outwards = -gaps * np.sign(lines.normals @ (starts + steps / 2 - centres).T)
    outwards -= _OUTWARD * (faces[parts, edges] == 1)
    supports = possible * lines.lengths[:, None] * np.exp(-((outwards / _REACH) ** 2) / 2)
    found = np.flatnonzero(supports.max(0) > _LEAST_SUPPORT)
    best = supports.argmax(0)[found]
    coordinates = _STARTS[edges[found]] + shares[best, found, None] * (_ENDS - _STARTS)[edges[found]]
    sigmas = _RIM_SIGMA / np.linalg.norm(starts[found], axis=1)
    sigmas /= np.sqrt(np.minimum(supports[best, found] / _FULL_SUPPORT, 1))
    return Constraints(parts[found], coordinates, lines.normals[best], sigmas)
