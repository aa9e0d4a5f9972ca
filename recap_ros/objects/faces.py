"""Bringing the flat faces of a fitted object onto a depth image, which shows their tilt better than colour does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.kinematics import SIZE
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import Belief, Pose
from recap_ros.objects.scale import fitting_width
from recap_ros.objects.solver import Solver

_POINTS_PER_PART = 200
_LEAST_POINTS = 60
_ON_FACE = 0.02
"""In base widths, as is the next."""
_ROUGHNESS = 0.008
_DEPTH_NOISE = 0.003
"""Metres at 1 m. It grows with the square of the distance."""
_INDEPENDENT_POINTS = 100
_OUTLIER_SIGMAS = 2.0
_ITERATIONS = 4


def deepened(frame: Frame, solver: Solver, sighting: Sighting) -> Sighting:
    """The sighting, with its fit refined by the frame's depth if that shows the object."""
    prior = sighting.fit.belief
    pose, width = prior.pose, fitting_width(frame, solver, prior.pose, sighting.estimate)
    if width is None:
        return sighting
    parts, coordinates, axes, rays = _on_faces(solver, pose, sighting.estimate)
    depths = frame.depth_at(frame.camera.project(rays))
    if (known := np.isfinite(depths)).sum() < _LEAST_POINTS:
        return sighting
    parts, coordinates, axes = parts[known], coordinates[known], axes[known]
    metres = (rays / rays[:, 2:] * depths[:, None])[known]
    sigmas = np.hypot(_ROUGHNESS, _DEPTH_NOISE * depths[known] ** 2 / width)[:, None]
    # The last unknown is the logarithm of the width, of which nothing is assumed.
    prior_information = np.pad(np.linalg.inv(prior.covariance), (0, 1))
    for iteration in range(_ITERATIONS):
        normals = solver.articulation(pose).base_from_parts[parts, :3, axes] @ pose.rotation.T / sigmas
        points = solver.points(pose, parts, coordinates)
        misses = (normals * (points - metres / width)).sum(1)
        by_pose = solver.jacobian(pose, parts, coordinates, points - pose.translation, normals)
        jacobian = np.c_[by_pose, (normals * metres).sum(1) / width]
        tolerance = _OUTLIER_SIGMAS * (1 + np.abs(misses).mean() * (iteration < 2))
        weighted = jacobian.T * (min(_INDEPENDENT_POINTS / len(parts), 1) / (1 + (misses / tolerance) ** 2))
        information = weighted @ jacobian + prior_information
        step = -np.linalg.solve(
            information, weighted @ misses + prior_information @ np.r_[pose.step_from(prior.pose), 0]
        )
        pose, width = pose.moved(step[:-1]), width * np.exp(step[-1])
    return replace(sighting, fit=replace(sighting.fit, belief=Belief(pose, np.linalg.inv(information)[:-1, :-1])))


def _on_faces(solver: Solver, pose: Pose, estimate: Estimate) -> tuple[Array, Array, Array, Array]:
    """The cells that lie in the plane of a face which the camera sees: parts, coordinates on it, its axis, and rays."""
    chosen, articulation = estimate.spread(_POINTS_PER_PART), solver.articulation(pose)
    parts, coordinates = estimate.parts[chosen], estimate.coordinates[chosen]
    eyes = solver.eyes(pose)[parts]
    faces = np.sign(eyes) / 2
    gaps = np.where(np.abs(eyes) > 0.5, np.abs(coordinates - faces) * articulation.layout[parts, SIZE], np.inf)
    # A cell near two faces could be on either. On a thin part, it is on the broad one.
    broad = np.where(gaps < _ON_FACE, articulation.layout[parts, SIZE], np.inf)
    axes, kept = broad.argmin(1), np.isfinite(broad.min(1))
    snapped = np.where(np.arange(3) == axes[:, None], faces, coordinates)
    return parts[kept], snapped[kept], axes[kept], estimate.rays[chosen[kept]]
