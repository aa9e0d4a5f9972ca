"""A camera's calibration in the terms of CameraInfo (REP-104), and the `Camera` that follows from it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera

MAX_FOV_DEG = 170.0

_MODELS = {"": "plumb_bob", "radtan": "plumb_bob", "rational_polynomial": "plumb_bob", "fisheye": "equidistant"}
_LENGTHS = {"plumb_bob": (5, 8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Calibration:
    """`k` is 3x3 and `p` 3x4, row by row. `roi` is x, y, width, height before binning. A size of 0 is unknown."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    model: str = ""
    p: tuple[float, ...] = (0.0,) * 12
    binning: tuple[int, int] = (1, 1)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)

    @classmethod
    def from_message(cls, info: Any) -> Calibration | None:
        """Read a CameraInfo of ROS 2 or ROS 1; `None` if it says that the camera is uncalibrated."""
        k, d, p = (tuple(map(float, getattr(info, name if hasattr(info, name) else name.upper()))) for name in "kdp")
        if k[0] == 0:
            return None
        roi = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
        return cls(info.width, info.height, k, d, info.distortion_model, p, (info.binning_x, info.binning_y), roi)

    @classmethod
    def pinhole(cls, fx: float, fy: float, cx: float, cy: float) -> Calibration:
        """An ideal camera, for images of any size."""
        return cls(0, 0, (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0))

    def camera(self, width: int, height: int, rectified: bool = False) -> Camera:
        """The camera of an image of this size: from K and D if it is raw, from P if it is rectified."""
        left, top, roi_width, roi_height = self.roi
        step_x, step_y = (max(step, 1) for step in self.binning)
        expected = (roi_width or self.width) // step_x, (roi_height or self.height) // step_y
        if all(expected) and expected != (width, height):
            raise RecapError(f"the image is {width}x{height} but its calibration is for {expected[0]}x{expected[1]}")
        if rectified and self.p[0]:
            fx, cx, fy, cy = (self.p[index] for index in (0, 2, 5, 6))
        else:
            fx, cx, fy, cy = (self.k[index] for index in (0, 2, 4, 5))
        # A binned pixel's centre is the middle of the pixels that it merges.
        cx, cy = (cx - left + 0.5) / step_x - 0.5, (cy - top + 0.5) / step_y - 0.5
        lens = ((), "plumb_bob") if rectified else _lens(self.d, self.model)
        return Camera(width, height, fx / step_x, fy / step_y, cx, cy, *lens)


def _lens(coefficients: tuple[float, ...], name: str) -> tuple[tuple[float, ...], str]:
    """Coefficients and model as `Camera` takes them. Drivers pad or cut the list, whatever the model's name."""
    name = name.strip().lower()
    model = _MODELS.get(name, name)
    used = max((index + 1 for index, value in enumerate(coefficients) if value), default=0)
    if not used and model != "equidistant":
        return (), "plumb_bob"
    length = next((length for length in _LENGTHS.get(model, ()) if length >= used), used)
    if model == "plumb_bob" and length > _LENGTHS[model][0]:
        model = "rational_polynomial"
    return (coefficients[:used] + (0.0,) * length)[:length], model


def camera_from_fov(width: int, height: int, fov_deg: float) -> Camera:
    """An ideal camera with the horizontal field of view that a user stated."""
    return Camera.from_fov(width, height, math.radians(fov_deg))


def is_rectified(topic: str) -> bool:
    """Whether a topic's name says that its images are rectified, as `image_rect_color` does."""
    return re.search(r"(^|[/_])rect(ified)?($|[/_])", topic) is not None


def info_topic(image_topic: str) -> str:
    """The CameraInfo topic that belongs to a raw or compressed image topic."""
    return re.sub(r"[^/]*$", "camera_info", image_topic.removesuffix("/compressed"), count=1)
