"""A generated articulated object, and what a category's generator must provide."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from recap_offline.synthetic.render import Surface, placed
from recap_offline.synthetic.textures import PhotoPool
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import Articulation


@dataclass(frozen=True, eq=False)
class Specimen:
    """One object in metres, with the surfaces of each part in that part's frame."""

    articulation: Articulation
    parts: list[list[Surface]]

    def surfaces(self, world_from_base: Array, first_label: int = 1) -> list[Surface]:
        """All surfaces in the world, labelled by part."""
        frames = world_from_base @ self.articulation.base_from_parts
        return [
            surface
            for index, part in enumerate(self.parts)
            for surface in placed(part, frames[index], first_label + index)
        ]


@dataclass(frozen=True)
class ShapeGenerator:
    """Makes random objects of one category, and `lookalike`s that are not of it and stand on z = 0."""

    specimen: Callable[[Generator, PhotoPool], Specimen]
    lookalike: Callable[[Generator, PhotoPool], list[Surface]]
