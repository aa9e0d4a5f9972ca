"""A generated articulated object, and what a category's generator must provide."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.render import Surface, placed
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import CENTRE, SIZE, Articulation
from recap_ros.geometry.transforms import rigid
from recap_ros.objects.category import Category


@dataclass(frozen=True, eq=False)
class Specimen:
    """One object in metres, with the surfaces of each part in that part's frame.

    `rest` is its base's pose over a floor at z = 0, if it does not simply stand on it. `handle` holds those surfaces
    of the first moving part that are one. `neighbours` are the other doors and drawers in the same piece of
    furniture, each as its category's name and its extent in the base's frame.
    """

    articulation: Articulation
    parts: list[list[Surface]]
    rest: Array | None = None
    handle: Sequence[Surface] = ()
    neighbours: Sequence[tuple[str, Array]] = ()
    mirrored: bool = False

    @property
    def resting(self) -> Array:
        """`world_from_base` when it is put down at the origin."""
        standing = rigid(None, (0, 0, self.articulation.layout[0, SIZE, 2] / 2 + 0.002))
        return standing if self.rest is None else self.rest

    def surfaces(self, world_from_base: Array, first_label: int = 1, handle_label: int | None = None) -> list[Surface]:
        """All surfaces in the world, labelled by part, unless the handle is given a label of its own."""
        frames = world_from_base @ self.articulation.base_from_parts
        return placed(self.handle, frames[1], handle_label or first_label + 1) + [
            surface
            for index, part in enumerate(self.parts)
            for surface in placed(part, frames[index], first_label + index)
        ]


@dataclass(frozen=True)
class ShapeGenerator:
    """Makes random objects of one category, and `lookalike`s that are not of it and stand on z = 0."""

    category: Category
    specimen: Callable[[Generator, PhotoPool], Specimen]
    lookalike: Callable[[Generator, PhotoPool], list[Surface]]
    views: Views = Views()  # noqa: RUF009


def bounding_box(surfaces: Sequence[Surface]) -> tuple[Array, Array]:
    """The size and centre of the box around surfaces."""
    vertices = np.concatenate([surface.mesh.vertices for surface in surfaces])
    return np.ptp(vertices, axis=0), (vertices.min(0) + vertices.max(0)) / 2


def boxed(category: Category, parts: list[list[Surface]], origins: Array, states: Array) -> Specimen:
    """The object whose boxes bound its parts' surfaces. The joints' `origins` are in the first part's frame."""
    layout = np.zeros((len(parts), 3, 3))
    layout[:, :2] = [bounding_box(part) for part in parts]
    centre = layout[0, CENTRE].copy()
    layout[0, CENTRE], layout[1:, 2] = 0, origins - centre
    return Specimen(category.articulate(layout, states), [placed(parts[0], rigid(None, -centre)), *parts[1:]])


def opening(rng: Generator, widest: float, closed: float) -> float:
    """A joint's position: zero for the share `closed` of objects, else up to `widest`, and seldom near it."""
    return 0.0 if rng.random() < closed else widest * float(min(rng.uniform(0, 1.15), rng.uniform(0.55, 1)))
