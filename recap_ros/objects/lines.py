"""The straight lines that the image shows on an object."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.transforms import cross
from recap_ros.inference.tokens import CROP
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.model import Sighting

_SHORTEST = 10.0
_ALONG = np.linspace(0.1, 0.9, 5)[:, None, None]
_ON_PART = 0.8
_RIM = np.ones((5, 5), np.uint8)
"""A part's own outline lies up to two cells outside those that are surely on it."""
_SHORTEST_SIGMA, _LEAST_SIGMA = 0.07, 0.004
"""The error of the shortest line's direction, and what is left of it in the longest."""


@dataclass(frozen=True, eq=False)
class Lines:
    """L lines, each as the unit normal of its plane through the camera and the unit ray of its middle.

    `lengths` are in pixels of the network's crop, `sigmas` are the errors of their directions in radians, and `parts`
    is a mask (L, parts) of what each may lie on.
    """

    normals: Array
    middles: Array
    lengths: Array
    sigmas: Array
    parts: Array

    @classmethod
    def on(cls, frame: Frame, sighting: Sighting) -> Lines:
        """Find them where the network saw the object."""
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
        return cls(_unit(cross(rays[:, 0], rays[:, 1])), _unit(rays.sum(1)), lengths[kept], sigmas, parts[kept])


def _cells(pixels: Array) -> tuple[Array, Array]:
    """The rows and columns of the maps at pixels (..., 2) of the crop."""
    cells = ((pixels + 0.5) * MAP_CELLS / CROP).astype(int).clip(0, MAP_CELLS - 1)
    return cells[..., 1], cells[..., 0]


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
