"""Turning a fitted object onto the straight lines that the image shows on it.

Rims, seams, rows of keys and wood grain mostly run along a part's axes. Their directions fix its rotation far better
than the network's maps do, wherever on the part they lie. Lines that run along no axis count for next to nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.transforms import cross
from recap_ros.inference.tokens import CROP
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import TURN, Pose
from recap_ros.objects.solver import Solver

_SHORTEST = 10.0
"""In pixels of the network's crop."""
_FEWEST = 3
_ALONG = np.linspace(0.1, 0.9, 5)[:, None, None]
_ON_PART = 0.8
_RIM = np.ones((5, 5), np.uint8)
"""A part's own outline lies up to two cells outside those that are surely on it."""
_SHORTEST_SIGMA, _LEAST_SIGMA = 0.07, 0.004
"""The error of a line's direction in radians: that of the shortest, and what is left of it in the longest."""
_END_ON = 0.2
"""An axis that is foreshortened to less than this has no direction in the image."""
_SLACKS = (0.04, 0.02, 0.01, 0.004, 0.0)
"""For each step, how far the pose may still be from the lines."""
_OUTLIER_SIGMAS = 2.0
_SHUT, _SHUT_SIGMA = 0.08, 1e-3


class _Lines(NamedTuple):
    """Each of L lines as its plane's unit normal, its middle's unit ray, and a mask (L, parts) of what it may be on."""

    normals: Array
    middles: Array
    sigmas: Array
    parts: Array


def straightened(frame: Frame, solver: Solver, sighting: Sighting) -> Sighting:
    """The sighting, with its pose refined by the lines on it. Its covariance stays, as a part may be built askew."""
    prior, lines = sighting.fit.belief, _lines_on(frame, sighting)
    if len(lines.sigmas) < _FEWEST:
        return sighting
    pose, information = prior.pose, np.linalg.inv(prior.covariance)
    # That a drawer is shut is seen from its gaps, and must not change with the turn.
    shut = pose.joints.start + np.flatnonzero(
        np.equal(solver.articulation(pose).types, "prismatic") & (pose.states < _SHUT)
    )
    information[shut, shut] += _SHUT_SIGMA**-2
    for slack in _SLACKS:
        misses, jacobian = _linearise(solver, pose, lines)
        variances = lines.sigmas**2 + slack**2
        weighted = jacobian.T / (variances * (1 + misses**2 / (_OUTLIER_SIGMAS**2 * variances)) ** 2)
        gradient = weighted @ misses + information @ pose.step_from(prior.pose)
        pose = pose.moved(-np.linalg.solve(weighted @ jacobian + information, gradient))
    return replace(sighting, fit=replace(sighting.fit, belief=replace(prior, pose=pose)))


def _lines_on(frame: Frame, sighting: Sighting) -> _Lines:
    lens, estimate = sighting.lens, sighting.estimate
    found = cv2.createLineSegmentDetector(scale=1.0).detect(lens.crop(frame.grey, frame.camera))[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
    first, last = ends.swapaxes(0, 1)
    lengths = np.linalg.norm(last - first, axis=1)

    masks = np.zeros((MAP_CELLS, MAP_CELLS, len(estimate.states) + 1), np.uint8)
    masks[(*_cells(lens.camera.project(estimate.rays @ lens.camera_from_lens)), estimate.parts)] = 1
    parts = cv2.dilate(masks, _RIM)[_cells(first + _ALONG * (last - first))].mean(0) >= _ON_PART
    kept = (lengths > _SHORTEST) & parts.any(1)

    rays = lens.rays(ends[kept])
    sigmas = np.hypot(_SHORTEST_SIGMA * (_SHORTEST / lengths[kept]) ** 1.5, _LEAST_SIGMA)
    return _Lines(_unit(cross(rays[:, 0], rays[:, 1])), _unit(rays.sum(1)), sigmas, parts[kept])


def _linearise(solver: Solver, pose: Pose, lines: _Lines) -> tuple[Array, Array]:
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


def _cells(pixels: Array) -> tuple[Array, Array]:
    """The rows and columns of the maps at pixels (..., 2) of the crop."""
    cells = ((pixels + 0.5) * MAP_CELLS / CROP).astype(int).clip(0, MAP_CELLS - 1)
    return cells[..., 1], cells[..., 0]


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
