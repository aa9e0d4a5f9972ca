"""Telling at almost no cost that a box of the image looks as it did."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.resample import shrink

_SIDE = 32
_LEVELS = 6
"""Over what noise leaves in a cell, and under what a clear edge makes of a third of a pixel's motion."""
_CELLS = 4
_PADDING = 3


@dataclass(frozen=True, eq=False)
class Glance:
    """A thumbnail of a `box`."""

    box: Array
    thumbnail: Array

    @classmethod
    def of(cls, frame: Frame, box: Array) -> Glance:
        """Take one of a box, which may reach outside the image."""
        size = np.array([frame.camera.width, frame.camera.height])
        left, top = np.clip(box[:2] - _PADDING, 0, size - 1).astype(int)
        right, bottom = np.clip(box[2:] + _PADDING, (left, top), size).astype(int) + 1
        return cls(box, cv2.cvtColor(shrink(frame.image[top:bottom, left:right], _SIDE, _SIDE), cv2.COLOR_RGB2GRAY))

    def holds(self, frame: Frame) -> bool:
        """Whether another frame looks the same there."""
        return int((cv2.absdiff(self.of(frame, self.box).thumbnail, self.thumbnail) > _LEVELS).sum()) < _CELLS
