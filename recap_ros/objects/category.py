"""A category of articulated objects: its parts, joints, symmetry and size prior."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import SIZE, Articulation, JointType
from recap_ros.geometry.transforms import rotation_matrix
from recap_ros.objects.lens import MARGIN

CATEGORIES = Path(__file__).with_name("categories")
_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class JointSpec:
    """A joint between the base and the part `child`."""

    name: str
    type: JointType
    child: str
    axis: Vector
    limits: tuple[float, float]
    rest: float


@dataclass(frozen=True)
class Category:
    """The contents of a category file. `parts[0]` is the base, and `joints[i]` moves `parts[i + 1]`."""

    name: str
    parts: tuple[str, ...]
    joints: tuple[JointSpec, ...]
    width: float
    closed_symmetry: Vector | None = None
    spread: float = 0.11
    width_axis: int = 1
    pitch: float | None = None
    margin: float = MARGIN
    mirrors: bool = False
    handles: bool = False
    recessed: bool = False

    def __post_init__(self) -> None:
        for name in (self.name, *self.parts, *(joint.name for joint in self.joints)):
            if not _NAME.fullmatch(name):
                raise ValueError(f"'{name}' must match {_NAME.pattern}")
        if tuple(joint.child for joint in self.joints) != self.parts[1:]:
            raise ValueError("each part after the first needs one joint, in the same order")
        if any(joint.type not in ("revolute", "prismatic") for joint in self.joints):
            raise ValueError("a joint's type is revolute or prismatic")
        if not 0 < self.width < math.inf:
            raise ValueError("width must be positive")
        if not (0 < self.spread < math.inf and 1 <= self.margin < math.inf and self.width_axis in range(3)):
            raise ValueError("spread must be positive, margin at least 1, and width_axis 0, 1 or 2")
        if self.pitch is not None and not (self.width_axis == 1 and self.width / 50 < self.pitch < self.width / 5):
            raise ValueError("a pitch must fit 5 to 50 times into a width along y")

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Category:
        """Read the mapping of a category file, or of a model's metadata."""
        try:
            joints = tuple(JointSpec(**_tuples(joint)) for joint in fields["joints"])
            return cls(**{**_tuples(fields), "joints": joints})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise RecapError(f"invalid category: {error}") from error

    @classmethod
    def shipped(cls, name: str) -> Category:
        """One of the package's own categories."""
        return cls.from_dict(yaml.safe_load((CATEGORIES / f"{name}.yaml").read_bytes()))

    def articulate(self, layout: Array, states: Array) -> Articulation:
        """One object of this category."""
        axes = np.array([joint.axis for joint in self.joints], float)
        return Articulation(tuple(joint.type for joint in self.joints), axes, layout, states)

    def width_of(self, layout: Array) -> float:
        """The length of an object that `width` is the prior of."""
        return float(layout[0, SIZE, self.width_axis])

    def extent(self, articulation: Articulation) -> Array:
        """The corners that bound what can be seen of an object, in its base's frame."""
        corners = articulation.corners()
        if self.recessed:
            corners[:, 0] = corners[:, 0].clip(articulation.layout[0, SIZE, 0] / 2)
        return corners

    def half_turn(self) -> Array:
        """The rotation of the base that leaves a closed object looking the same; the identity if there is none."""
        return rotation_matrix(math.pi * np.array(self.closed_symmetry or (0.0, 0.0, 0.0)))


def _tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
