"""What the object tracker reports. Metres and radians, in the camera's optical frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import ScaleSource
from recap_ros.geometry.kinematics import UNIT_CORNERS, JointType
from recap_ros.geometry.transforms import apply


@dataclass(frozen=True, eq=False)
class Part:
    """A rigid part: its frame, and its box, whose `size` and `centre` are given in that frame.

    `surface` (N, 3) is where the network saw the part, from -0.5 to 0.5 across the box.
    """

    name: str
    camera_from_part: Array
    size: Array
    centre: Array
    surface: Array = field(default_factory=lambda: np.zeros((0, 3)))

    @property
    def corners(self) -> Array:
        """The box's (8, 3) corners in the camera's frame."""
        return self.at(UNIT_CORNERS)

    @property
    def points(self) -> Array:
        """The predicted surface (N, 3) in the camera's frame."""
        return self.at(self.surface)

    def at(self, coordinates: Array) -> Array:
        """Where box coordinates (..., 3) lie in the camera's frame."""
        return apply(self.camera_from_part, self.centre + coordinates * self.size)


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
    limits: tuple[float, float] = (0.0, math.pi)


@dataclass(frozen=True, eq=False)
class Grip:
    """Where to take hold of the part `parent`, and oriented like it: a `handle`, else the middle of its free edge."""

    parent: str
    camera_from_grip: Array
    handle: bool = False


@dataclass(frozen=True, eq=False)
class ArticulatedObject:
    """One object in one frame. `parts[0]` is the base; `box` is left, top, right, bottom in pixels.

    `joints[i]` moves `parts[i + 1]`. A joint that cannot be observed is in neither, and its part has no `grip`.
    `unobserved` holds those joints and parts as they were last believed to be, which serves to describe the object.

    `covariance` (6, 6) is that of the base's position and of its turn about the camera's axes.
    """

    id: str
    category: str
    score: float
    box: Array
    scale: ScaleSource
    parts: tuple[Part, ...]
    joints: tuple[Joint, ...]
    grip: Grip | None = None
    covariance: Array = field(default_factory=lambda: np.zeros((6, 6)))
    unobserved: tuple[tuple[Joint, Part], ...] = ()

    @property
    def sigma(self) -> float:
        """The expected error of the base's position, scale included. Nine times in ten it is within 1.645 of these."""
        return math.sqrt(np.trace(self.covariance[:3, :3]))
