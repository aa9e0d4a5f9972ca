"""One camera frame: the input of every tracker."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera

ScaleSource = Literal["depth", "configured", "prior"]
"""Where lengths in metres come from."""

MAX_PIXELS = 64_000_000
_SAME_ASPECT = 0.01
_ROUNDING = 1e-3


def check_size(width: int, height: int) -> None:
    """Refuse an empty image, or one past the size limit."""
    if width <= 0 or height <= 0:
        raise RecapError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise RecapError(f"the image is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels")


def _is_rigid(transform: Array) -> bool:
    if not isinstance(transform, np.ndarray) or transform.shape != (4, 4) or not np.isfinite(transform).all():
        return False
    rotation = transform[:3, :3]
    misses = np.abs(rotation @ rotation.T - np.eye(3)).max(), np.abs(transform[3] - (0, 0, 0, 1)).max()
    return bool(max(misses) < _ROUNDING and np.linalg.det(rotation) > 0)


@dataclass(frozen=True, eq=False)
class Frame:
    """An RGB image, the camera that took it and its stamp in seconds.

    `depth` is registered to the image, at any resolution: float metres or uint16 millimetres along z (REP-118).
    `fixed_from_camera` is the 4x4 pose of a moving camera in a frame that stands still. Tracks are then filtered and
    held in that frame, while results stay in the camera's.
    """

    image: Image
    camera: Camera
    stamp: float = 0.0
    depth: Array | None = None
    fixed_from_camera: Array | None = None

    def __post_init__(self) -> None:
        if self.image.dtype != "uint8" or self.image.ndim != 3 or self.image.shape[2] != 3:
            raise RecapError(f"expected (height, width, 3) RGB bytes, got {self.image.shape} {self.image.dtype}")
        height, width = self.image.shape[:2]
        check_size(width, height)
        if (width, height) != (self.camera.width, self.camera.height):
            raise RecapError(
                f"the image is {width}x{height} but its calibration is for {self.camera.width}x{self.camera.height}"
            )
        if self.depth is not None:
            if self.depth.ndim != 2 or not (self.depth.dtype.kind == "f" or self.depth.dtype.name == "uint16"):
                raise RecapError(f"expected 2D depth as floats or uint16, got {self.depth.shape} {self.depth.dtype}")
            rows, columns = self.depth.shape
            if not abs(columns * height - width * rows) < _SAME_ASPECT * width * rows:
                raise RecapError(f"{columns}x{rows} depth cannot be registered to a {width}x{height} image")
        if self.fixed_from_camera is not None and not _is_rigid(self.fixed_from_camera):
            raise RecapError("fixed_from_camera must be a 4x4 array that holds a rotation and a finite translation")

    def copy(self) -> Frame:
        """One that stays as it is when the caller reuses this one's arrays. It shares `grey`, which is ours."""
        arrays = {name: getattr(self, name) for name in ("image", "depth", "fixed_from_camera")}
        copied = replace(self, **{name: array.copy() for name, array in arrays.items() if array is not None})
        vars(copied)["grey"] = self.grey
        return copied

    def depth_at(self, pixels: Array) -> Array:
        """The depth in metres at the image's pixels (N, 2); NaN where there is none."""
        metres = np.full(len(pixels), np.nan)
        if self.depth is not None:
            size = self.depth.shape[::-1]
            cells = (pixels + 0.5) * size / (self.camera.width, self.camera.height)
            inside = ((cells >= 0) & (cells < size)).all(1)
            columns, rows = cells[inside].astype(int).T
            metres[inside] = self.depth[rows, columns] / (1 if self.depth.dtype.kind == "f" else 1000)
        return np.where((metres > 0) & (metres < np.inf), metres, np.nan)

    @cached_property
    def grey(self) -> Array:
        """The image as (height, width) bytes, converted once for all trackers."""
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)
