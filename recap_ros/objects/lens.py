"""A virtual camera that turns and zooms onto one object, so that the network always sees it centred and undistorted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.resample import oversampling
from recap_ros.geometry.transforms import angle_between, facing
from recap_ros.inference.tokens import CROP, CROP_CELLS, PATCH

MARGIN = 1.25
"""The crop's side over the object's larger extent."""

DOWN = (0.0, 1.0, 0.0)

_WIDEST = 1.5
"""The tangent of the largest half angle of view."""


@dataclass(frozen=True, eq=False)
class Lens:
    """The 3x3 rotation `camera_from_lens`, and `reach`, the tangent of half the square view's angle."""

    camera_from_lens: Array
    reach: float

    @classmethod
    def around(cls, points: Array, margin: float = MARGIN, down: ArrayLike = DOWN) -> Lens:
        """The lens that frames points or rays (N, 3) of the camera's frame, with its y towards `down`."""
        rotation = facing((points / np.linalg.norm(points, axis=1, keepdims=True)).mean(0), down)
        plane = _plane(points @ rotation)
        rotation = facing(rotation @ np.r_[(plane.min(0) + plane.max(0)) / 2, 1], down)
        return cls(rotation, float(np.clip(np.abs(_plane(points @ rotation)).max() * margin, 1e-3, _WIDEST)))

    def difference(self, other: Lens) -> float:
        """How far another lens is turned or zoomed from this one, as a share of its half width."""
        turn = angle_between(self.camera_from_lens[:, 2], other.camera_from_lens[:, 2]) / self.reach
        return max(turn, abs(other.reach / self.reach - 1))

    @cached_property
    def camera(self) -> Camera:
        """The crop's own intrinsics."""
        return Camera.from_fov(CROP, CROP, 2 * np.arctan(self.reach))

    def rays(self, pixels: Array) -> Array:
        """Directions (..., 3) in the real camera's frame of the crop's pixels (..., 2)."""
        return self.camera.rays(pixels) @ self.camera_from_lens.T

    def crop(self, image: Image, camera: Camera, cells: int = CROP_CELLS) -> Image:
        """What the lens sees of an image taken by `camera`, as this many patches a side."""
        samples = oversampling(camera.fx / self.camera.fx * CROP_CELLS / cells)
        # The map is smooth, so it is computed once per patch, with a patch to spare on each side, and enlarged.
        coarse = camera.project(self.rays(cell_centres(cells, spare=1))).astype(np.float32)
        step = PATCH * samples
        fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)[step:-step, step:-step]
        seen = cv2.remap(image, fine, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        return np.asarray(cv2.resize(seen, (cells * PATCH,) * 2, interpolation=cv2.INTER_AREA))


def cell_centres(cells: int, spare: int = 0) -> Array:
    """The crop pixels (rows, columns, 2) at the centres of a grid of `cells` a side, and of `spare` more around it."""
    along = (np.arange(-spare, cells + spare) + 0.5) * CROP / cells - 0.5
    return np.stack(np.meshgrid(along, along), -1)


def _plane(points: Array) -> Array:
    return points[:, :2] / np.maximum(points[:, 2:], 1e-3)
