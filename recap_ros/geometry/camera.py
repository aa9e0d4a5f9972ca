"""The camera model. Points are in the optical frame; pixel (0, 0) is the centre of the first pixel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry.resample import scaling

ASSUMED_FOV = math.radians(62.0)
"""The field of view across the longer side that stands in for a missing calibration."""

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)
_PAST_CORNERS = 1.05
_NO_MOTION = np.zeros(3)


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics with one of REP-104's distortion models. `assumed` marks a guessed field of view."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"
    assumed: bool = False

    def __post_init__(self) -> None:
        values = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if not all(map(math.isfinite, values)) or min(self.fx, self.fy) <= 0:
            raise RecapError(f"the intrinsics must be finite with positive focal lengths, got {values}")
        if self.distorted and len(self.distortion) not in _COEFFICIENTS.get(self.model, ()):
            raise RecapError(f"unsupported distortion: '{self.model}' with {len(self.distortion)} coefficients")

    @classmethod
    def from_fov(cls, width: int, height: int, fov: float) -> Camera:
        """An ideal camera with this horizontal field of view in radians."""
        focal = width / 2 / math.tan(fov / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def guess(cls, width: int, height: int) -> Camera:
        """A typical webcam, for an image without calibration."""
        focal = max(width, height, 1) / 2 / math.tan(ASSUMED_FOV / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, assumed=True)

    def resized(self, width: int, height: int) -> Camera:
        """The camera of this one's images after a resize."""
        (fx, _, cx), (_, fy, cy), _ = (scaling(width / self.width, height / self.height) @ self.matrix).tolist()
        return replace(self, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    @property
    def matrix(self) -> Array:
        """The 3x3 intrinsic matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def distorted(self) -> bool:
        """Whether it differs from a pinhole. An equidistant camera does even with zero coefficients."""
        return self.model == "equidistant" or any(self.distortion)

    @property
    def _coefficients(self) -> Array:
        """OpenCV's fisheye functions read any array as doubles, also past the end of one that holds integers."""
        return np.array(self.distortion, np.float64)

    def project(self, points: Array) -> Array:
        """Pixels (..., 2) of points (..., 3) in front of the camera."""
        plane = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        if not self.distorted or plane.size == 0:
            return plane * (self.fx, self.fy) + (self.cx, self.cy)
        # A distortion polynomial folds back outside the view, so there it goes on as a straight line.
        beyond = np.maximum(np.linalg.norm(plane, axis=-1, keepdims=True) / self._trusted_radius, 1)
        return (self._distort(plane / beyond) - (self.cx, self.cy)) * beyond + (self.cx, self.cy)

    @cached_property
    def _trusted_radius(self) -> float:
        """How far from the axis, at depth 1, the distortion holds: to just past the image's corners, or its fold."""
        radii = np.tan(np.linspace(0, 1.55, 400))
        reached = (self._distort(np.outer(radii, (1, 0)))[:, 0] - self.cx) / self.fx
        corner = math.hypot(max(self.cx, self.width - self.cx) / self.fx, max(self.cy, self.height - self.cy) / self.fy)
        ended = np.r_[np.diff(reached) <= 0, True] | (reached > _PAST_CORNERS * corner)
        return float(radii[max(ended.argmax(), 1)])

    def _distort(self, plane: Array) -> Array:
        flat, coefficients = plane.reshape(-1, 1, 2).astype(np.float64), self._coefficients
        if self.model == "equidistant":
            pixels = cv2.fisheye.distortPoints(flat, self.matrix, coefficients)
        else:
            rays = np.concatenate([flat, np.ones_like(flat[..., :1])], -1)
            pixels = cv2.projectPoints(rays, _NO_MOTION, _NO_MOTION, self.matrix, coefficients)[0]
        return pixels.reshape(plane.shape)

    def rays(self, pixels: Array) -> Array:
        """The points (..., 3) at depth 1 that pixels (..., 2) see."""
        pixels = np.asarray(pixels, np.float64)
        if not self.distorted or pixels.size == 0:
            plane = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        else:
            flat, coefficients = np.ascontiguousarray(pixels.reshape(-1, 1, 2)), self._coefficients
            if self.model == "equidistant":
                plane = cv2.fisheye.undistortPoints(flat, self.matrix, coefficients)
            else:
                # OpenCV 5 merged undistortPointsIter into undistortPoints.
                undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
                plane = undistort(flat, self.matrix, coefficients, R=None, P=None, criteria=_UNDISTORT_CRITERIA)
            plane = plane.reshape(pixels.shape)
        return np.concatenate([plane, np.ones_like(plane[..., :1])], -1)
