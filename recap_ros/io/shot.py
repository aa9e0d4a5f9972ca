"""What a source yields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.calibration import Calibration

Skip = Callable[[RecapError], None]
"""Is told of a picture that cannot be read. Reading goes on unless it raises."""


@dataclass(frozen=True, eq=False)
class Shot:
    """Picture number `index` of a source, with its stamp in seconds and the calibration that came with it.

    `depth` is as `Frame` takes it.
    """

    source: str
    index: int
    image: Image
    stamp: float = 0.0
    calibration: Calibration | None = None
    rectified: bool = False
    depth: Array | None = None

    def frame(self, calibration: Calibration | None = None) -> Frame:
        """The pipeline's input: with this calibration, else with its own, else with an assumed camera."""
        height, width = self.image.shape[:2]
        calibration = calibration or self.calibration
        try:
            camera = calibration.camera(width, height, self.rectified) if calibration else Camera.guess(width, height)
            return Frame(self.image, camera, self.stamp, self.depth)
        except RecapError as error:
            raise RecapError(f"{self.source}: {error}") from error
