"""An articulated object as boxes that hang on one base by revolute or prismatic joints."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import cross, rigid, rotation_matrix

JointType = Literal["revolute", "prismatic"]

UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
BOX_EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1])
"""The 12 edges of a box, as pairs of indices into its corners."""

SIZE, CENTRE, ORIGIN = range(3)
"""The rows of a part's layout: its box's size and centre in its own frame, and that frame's origin in the base's."""

MIRROR = np.array([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Articulation:
    """Joint `types`, `axes` (J, 3) and `states` (J,), with the `layout` (J + 1, 3, 3) of the base and its parts.

    A point on a part is named by its box coordinates, which run from -0.5 to 0.5 across the part's box.
    """

    types: tuple[JointType, ...]
    axes: Array
    layout: Array
    states: Array

    @cached_property
    def base_from_parts(self) -> Array:
        """(J + 1, 4, 4); the first is the identity."""
        frames = [np.eye(4)]
        for kind, motion, origin in zip(
            self.types, self.axes * self.states[:, None], self.layout[1:, ORIGIN], strict=True
        ):
            frames.append(
                rigid(rotation_matrix(motion), origin) if kind == "revolute" else rigid(None, origin + motion)
            )
        return np.stack(frames)

    @cached_property
    def base_from_boxes(self) -> Array:
        """(J + 1, 4, 4) affine maps from box coordinates."""
        part_from_box = np.stack([rigid(np.diag(part[SIZE]), part[CENTRE]) for part in self.layout])
        return self.base_from_parts @ part_from_box

    def mirrored(self) -> Articulation:
        """The mirror image across the base's y, such as a cabinet that is hinged on the other side."""
        layout = self.layout.copy()
        layout[:, CENTRE:] *= MIRROR
        handedness = np.array([[-1.0 if kind == "revolute" else 1.0] for kind in self.types])
        return Articulation(self.types, self.axes * MIRROR * handedness, layout, self.states)

    def scaled(self, factor: float) -> Articulation:
        """The same object in other units of length."""
        units = np.array([factor if kind == "prismatic" else 1.0 for kind in self.types])
        return Articulation(self.types, self.axes, self.layout * factor, self.states * units)

    def points(self, parts: Array, coordinates: Array) -> Array:
        """Where box `coordinates` (..., N, 3) on `parts` (N,) lie in the base's frame."""
        maps = self.base_from_boxes[parts]
        return np.einsum("nij,...nj->...ni", maps[:, :3, :3], coordinates) + maps[:, :3, 3]

    def corners(self) -> Array:
        """The (8 * (J + 1), 3) corners of all boxes in the base's frame."""
        count = len(self.layout)
        return self.points(np.repeat(np.arange(count), 8), np.tile(UNIT_CORNERS, (count, 1)))

    def state_gradient(self, parts: Array, points: Array, slopes: Array) -> Array:
        """Carry `slopes` (N, 3) with respect to `points` (N, 3) of the base's frame over to the states: (N, J)."""
        gradient = np.empty((len(parts), len(self.types)))
        for joint, (kind, axis) in enumerate(zip(self.types, self.axes, strict=True)):
            lever = cross(points - self.layout[joint + 1, ORIGIN], slopes) if kind == "revolute" else slopes
            gradient[:, joint] = (lever @ axis) * (parts == joint + 1)
        return gradient

    def layout_gradient(self, parts: Array, coordinates: Array, slopes: Array) -> Array:
        """Likewise, over to the flattened layout: (N, (J + 1) * 9)."""
        in_part = np.einsum("nij,ni->nj", self.base_from_parts[parts, :3, :3], slopes)
        gradient = np.zeros((len(parts), len(self.layout), 9))
        gradient[np.arange(len(parts)), parts] = np.concatenate([in_part * coordinates, in_part, slopes], 1)
        return gradient.reshape(len(parts), self.layout.size)
