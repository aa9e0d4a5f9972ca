"""One camera frame: the input of every tracker."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera

MAX_PIXELS = 64_000_000


def check_size(width: int, height: int) -> None:
    """Refuse an empty image, or one past the size limit."""
    if width <= 0 or height <= 0:
        raise RecapError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise RecapError(f"the image is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels")


@dataclass(frozen=True, eq=False)
class Frame:
    """An RGB image, the camera that took it and its stamp in seconds."""

    image: Image
    camera: Camera
    stamp: float = 0.0

    def __post_init__(self) -> None:
        if self.image.dtype != "uint8" or self.image.ndim != 3 or self.image.shape[2] != 3:
            raise RecapError(f"expected (height, width, 3) RGB bytes, got {self.image.shape} {self.image.dtype}")
        height, width = self.image.shape[:2]
        check_size(width, height)
        if (width, height) != (self.camera.width, self.camera.height):
            raise RecapError(
                f"the image is {width}x{height} but its calibration is for {self.camera.width}x{self.camera.height}"
            )

    @cached_property
    def grey(self) -> Array:
        """The image as (height, width) bytes, converted once for all trackers."""
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)
