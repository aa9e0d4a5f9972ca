"""What the object tracker reports. Metres and radians, in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import UNIT_CORNERS, JointType
from recap_ros.geometry.transforms import apply

ScaleSource = Literal["depth", "configured", "prior"]


@dataclass(frozen=True, eq=False)
class Part:
    """A rigid part: its frame, and its box, whose `size` and `centre` are given in that frame."""

    name: str
    camera_from_part: Array
    size: Array
    centre: Array

    @property
    def corners(self) -> Array:
        """The box's (8, 3) corners in the camera's frame."""
        return apply(self.camera_from_part, self.centre + UNIT_CORNERS * self.size)


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint between two parts. Zero is closed; opening moves `child` along or right-handedly about `axis`."""

    name: str
    type: JointType
    parent: str
    child: str
    position: float
    velocity: float
    axis: Array
    origin: Array


@dataclass(frozen=True, eq=False)
class ArticulatedObject:
    """One object in one frame. `parts[0]` is the base; `box` is left, top, right, bottom in pixels."""

    id: str
    category: str
    score: float
    box: Array
    scale: ScaleSource
    parts: tuple[Part, ...]
    joints: tuple[Joint, ...]
