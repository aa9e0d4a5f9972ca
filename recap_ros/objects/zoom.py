"""Correcting a guessed focal length by an object's own perspective, as cropped and zoomed photos need."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import facing
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.solver import Solver

_ZOOMS = (0.65, 1.5, 2.2, 3.3, 5.0)
_CLEARLY_BETTER = 0.8
"""The share of the guess's mean miss that another focal length must get below."""


def best_camera(solver: Solver, estimate: Estimate, guess: Camera) -> Camera:
    """The guessed camera, or one with another focal length if that explains the estimate clearly better."""
    pixels = guess.project(estimate.rays)

    def miss(camera: Camera) -> float:
        rays = camera.rays(pixels)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        rotation = facing(rays.mean(0)) @ facing(estimate.rays.mean(0)).T @ estimate.rotation
        return float(np.abs(solver.fit_dense(replace(estimate, rays=rays, rotation=rotation)).misses).mean())

    misses = {guess: _CLEARLY_BETTER * miss(guess)}
    for zoom in _ZOOMS:
        camera = replace(guess, fx=guess.fx * zoom, fy=guess.fy * zoom)
        misses[camera] = miss(camera)
    return min(misses, key=misses.__getitem__)
