"""Random scissors, from surgical ones to kitchen shears, and the tools that lie beside them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.mesh import joined, lathe, loft, tube
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen, boxed, opening
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool, any_finish, flat, grey, metal, vivid
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.objects.category import Category

_CATEGORY = Category.shipped("scissors")
_OVERTURNED = rigid(rotation_matrix((np.pi, 0, 0)))


def scissors(rng: Generator, _photos: PhotoPool) -> Specimen:
    """A pair at a random opening. The base's handle lies towards +y and its blade's back towards -y."""
    length = float(np.clip(_CATEGORY.width * np.exp(rng.normal(0, _CATEGORY.spread)), 0.1, 0.28))
    reach = length * rng.triangular(0.25, 0.45, 0.58)
    steel = metal(rng) if rng.random() < 0.85 else any_finish(rng, flat(grey(rng, 10, 80)))
    plastic = rng.random() < 0.68
    grip = any_finish(rng, flat(vivid(rng) if rng.random() < 0.65 else grey(rng, 10, 70))) if plastic else steel
    rod = length * (rng.uniform(0.015, 0.034) if plastic else rng.uniform(0.007, 0.018))
    breadth, blunt = length * rng.uniform(0.035, 0.09), rng.uniform(0.35, 1.0)
    ring = length * np.array([rng.uniform(0.075, 0.15), rng.uniform(0.055, 0.1)])
    rings = [ring, ring * (rng.uniform(1.1, 1.55), rng.uniform(0.9, 1.1)) if rng.random() < 0.5 else ring]
    bend = rng.normal(0, 0.13) * (rng.random() < 0.4)
    level = 0.0012 * (1 if rng.random() < 0.85 else -1)
    halves = []
    for index, sign in zip(rng.permutation(2), (1, -1), strict=True):
        handle = _handle(length - reach, rings[index], rod, grip)
        halves.append(
            [_blade(reach, breadth, blunt, level, steel), *placed(handle, rigid(rotation_matrix((0, 0, sign * bend))))]
        )
    screw = lathe([0.25 * breadth, 0.2 * breadth, 0], [0.002, 0.004, 0.0045], 8)
    halves[1] = [*placed(halves[1], _OVERTURNED), Surface(screw, metal(rng) if rng.random() < 0.7 else grip)]
    return boxed(_CATEGORY, halves, np.zeros((1, 3)), np.array([opening(rng, float(rng.choice([0.9, 1.7])), 0.2)]))


def _blade(reach: float, breadth: float, blunt: float, level: float, steel: Material) -> Surface:
    """From a little behind the pivot to the tip, below the plane z = 0 if `level` is positive."""
    along = np.r_[-0.22, -0.1, np.linspace(0, 1, 8) ** 0.7]
    taper = (1 - along.clip(0) ** 1.8) ** blunt * np.r_[0.6, 0.9, np.ones(8)]
    edge = 0.42 * breadth * (1 - along.clip(0)) ** 0.8
    offsets = edge[:, None] - breadth * taper[:, None] * np.array([0, 0.3, 0.9, 1, 1])
    heights = -level * np.array([0.1, 1.5, 2, 1.8, 0.1])
    section = np.stack(np.broadcast_arrays(reach * along[:, None], offsets, heights), -1)
    return Surface(joined([loft(section), loft(section[:, [0, -1]])]), steel)


def _handle(length: float, ring: Array, rod: float, grip: Material) -> list[Surface]:
    """A shank and a finger ring, which just reaches the line y = 0."""
    ring = np.minimum(ring, (0.38 * length, 1))
    centre = np.array([ring[0] + rod - length, ring[1] + rod])
    turn = np.linspace(0, 2 * np.pi, 17) + 0.3
    loop = np.c_[centre + ring * np.c_[np.cos(turn), np.sin(turn) * (1 - 0.12 * np.cos(turn))], np.zeros(17)]
    end = np.r_[centre + ring * (0.8, -0.6), 0]
    shares = np.linspace(0, 1, 4)[:, None]
    shank = np.array([-0.08 * length, 0.3 * rod, 0]) * (1 - shares) + end * shares
    return [Surface(joined([tube(loop, rod, 1.1 * rod), tube(shank, rod * np.array([1, 1.1, 1.3, 1.8]), rod)]), grip)]


def lookalike(rng: Generator, _photos: PhotoPool) -> list[Surface]:
    """Knives, pens, screwdrivers and loose rings."""
    surfaces: list[Surface] = []
    for _ in range(rng.integers(1, 4)):
        grip, length, kind = any_finish(rng, flat(vivid(rng))), rng.uniform(0.06, 0.12), rng.integers(4)
        line = np.array([(0, 0, 0), (1.0, 0, 0)])
        tool = [Surface(tube(-length * line, *rng.uniform(0.004, 0.012, 2)), grip)]
        if kind == 0:
            tool.append(_blade(length, rng.uniform(0.012, 0.03), 0.6, 0.001, metal(rng)))
        elif kind == 1:
            tool.append(Surface(tube(length * line, 0.002, 0.002), metal(rng)))
        elif kind == 2:
            tool = _handle(length, rng.uniform(0.015, 0.03, 2), 0.003, replace(grip, gloss=0.5))
        pose = rigid(rotation_matrix((0, 0, rng.uniform(0, 6.3))), (*rng.normal(0, 0.03, 2), 0.008))
        surfaces += placed(tool, pose)
    return surfaces


SCISSORS = ShapeGenerator(
    _CATEGORY, scissors, lookalike, Views(front=0.0, elevations=(12.0, 50.0, 89.0), overhead=0.25)
)
