"""Random settings for an object: a table, clutter, lamps and a viewpoint. The world's z is up; the table is z = 0."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.mesh import slab
from recap_offline.synthetic.props import block, clutter
from recap_offline.synthetic.render import Light, Surface, look_at, placed
from recap_offline.synthetic.textures import PhotoPool, any_finish, any_texture
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid, rotation_matrix


def direction(azimuth: float, elevation: float) -> Array:
    """A unit vector; both angles are zero along x."""
    return np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])


def standing(rng: Generator, position: Array) -> Array:
    """The pose of something put down at `position`, facing anywhere."""
    return rigid(rotation_matrix((0, 0, rng.uniform(-np.pi, np.pi))), position)


def surroundings(rng: Generator, photos: PhotoPool, clearance: float) -> list[Surface]:
    """Usually a table, with things on it at least `clearance` from the origin, and sheets and mats anywhere."""
    surfaces: list[Surface] = []
    if rng.random() < 0.75:
        size = np.r_[clearance * np.exp(rng.uniform(0.7, 2.2, 2)), rng.uniform(0.015, 0.06)]
        material = any_finish(rng, any_texture(rng, photos, side=256))
        centre = np.r_[rng.uniform(-0.5, 0.5, 2) * (size[:2] - 2 * clearance), -size[2] / 2]
        surfaces += placed((Surface(mesh, material) for mesh in slab(size, 0.02)[:2]), standing(rng, centre))
    for _ in range(rng.choice([0, 0, 1, 2, 4, 7])):
        position = direction(rng.uniform(-np.pi, np.pi), 0) * (clearance + 0.03 + rng.exponential(0.1))
        surfaces += placed(clutter(rng, photos), standing(rng, position))
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        sheet = block(rng, photos, np.r_[clearance * np.exp(rng.uniform(-0.7, 1.1, 2)), 0.001])
        surfaces += placed(sheet, standing(rng, np.r_[rng.normal(0, 0.9 * clearance, 2), rng.uniform(0, 0.0008)]))
    return surfaces


def lamps(rng: Generator, azimuth: float = 0.0) -> list[Light]:
    """A soft light from above and another from the side, more often than not from about this azimuth."""
    share, total = rng.uniform(0.2, 0.8), np.exp(rng.normal(0.2, 0.4))
    return [
        Light(
            direction(rng.normal(azimuth, 1.4), rng.uniform(lowest, 1.5)) * rng.uniform(1.2, 3),
            total * power * np.exp(rng.normal(0, 0.08, 3)),
            ambient=rng.uniform(0.05, 0.5),
            softness=rng.uniform(1, softest),
        )
        for power, lowest, softest in ((share, 1.0, 5.0), (1 - share, 0.15, 3.0))
    ]


@dataclass(frozen=True)
class Views:
    """From where a category is seen.

    The share `front` of the azimuths lie about x, with the deviation `spread` and at most `widest`; the others are
    any. Elevations are triangular over `elevations`, in degrees, but the share `overhead` reach up to the zenith.
    """

    front: float = 0.65
    spread: float = 0.65
    widest: float = np.pi
    elevations: tuple[float, float, float] = (-2.0, 24.0, 65.0)
    overhead: float = 0.15

    def draw(self, rng: Generator, target: Array, radius: float) -> Array:
        """`world_from_camera` for an object of this radius: mostly upright, and never under the floor."""
        azimuth = rng.normal(0, self.spread) if rng.random() < self.front else rng.uniform(-np.pi, np.pi)
        azimuth = azimuth if abs(azimuth) < self.widest else rng.uniform(-self.widest, self.widest)
        low, usual, high = self.elevations
        elevation = rng.uniform(usual, 89) if rng.random() < self.overhead else rng.triangular(low, usual, high)
        distance = radius * np.exp(rng.triangular(np.log(1.7), np.log(4), np.log(16)))
        position = target + distance * direction(azimuth, np.radians(elevation))
        position[2] = max(position[2], 0.1 * radius)
        roll = rng.normal(0, 0.12) if rng.random() < 0.88 else rng.uniform(-np.pi, np.pi)
        return look_at(position, target) @ rigid(rotation_matrix((0, 0, roll)))
