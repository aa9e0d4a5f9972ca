"""Things that stand around an object or hide it. Each stands on z = 0 at the origin."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from recap_offline.synthetic.mesh import capsule, cuboid, lathe, slab
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_finish, any_texture, mottled
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid

_UP = np.array([0.0, 0.0, 1.0])


def block(rng: Generator, photos: PhotoPool, size: Array) -> list[Surface]:
    """A box, book or sheet."""
    radius, bevel = rng.random() ** 3 * size[:2].min() / 2, rng.random() ** 3 * size.min() / 2
    material = any_finish(rng, any_texture(rng, photos))
    rim = material if rng.random() < 0.5 else any_finish(rng, any_texture(rng, photos))
    meshes = slab(size, radius, (bevel, bevel))
    surfaces = [Surface(mesh, finish) for mesh, finish in zip(meshes, (material, rim, material), strict=True)]
    return placed(surfaces, rigid(None, (0, 0, size[2] / 2)))


def vessel(rng: Generator, photos: PhotoPool, radius: float, height: float) -> list[Surface]:
    """A mug, bowl, can or bottle."""
    radii = radius * np.interp(np.linspace(0, 3, 7), range(4), 1 - rng.random(4) ** 2 * rng.uniform(0, 0.8))
    heights = np.linspace(0, height, 7)
    lid = height * (1.0 if rng.random() < 0.5 else 0.2)
    mesh = lathe(np.r_[0, radii, 0.9 * radii[-1], 0.6 * radii[1], 0], np.r_[0, heights, height, lid, lid])
    return [Surface(mesh, any_finish(rng, any_texture(rng, photos)))]


def clutter(rng: Generator, photos: PhotoPool) -> list[Surface]:
    """One thing that might lie on a desk."""
    kind = rng.random()
    if kind < 0.45:
        return vessel(rng, photos, rng.uniform(0.025, 0.08), rng.uniform(0.04, 0.22))
    if kind < 0.55:
        bends = np.c_[rng.normal(0, 0.07, (5, 2)).cumsum(0), np.full(5, 0.004)]
        material = any_finish(rng, any_texture(rng, photos))
        return [Surface(capsule(start, end, 0.003, 0.003), material) for start, end in pairwise(bends)]
    return block(rng, photos, np.exp(rng.uniform(np.log((0.03, 0.03, 0.002)), np.log((0.25, 0.3, 0.25)))))


def assembly(rng: Generator, photos: PhotoPool) -> list[Surface]:
    """A rigid heap of primitives, of no category."""
    surfaces: list[Surface] = []
    square = rng.random() < 0.5
    for _ in range(rng.integers(1, 6)):
        size = np.exp(rng.uniform(np.log((0.05, 0.05, 0.008)), np.log(0.35)))
        piece = block(rng, photos, size) if rng.random() < 0.7 else vessel(rng, photos, size[0] / 2, size[1])
        turn = Rotation.from_euler("xyz", rng.integers(4, size=3) * np.pi / 2 if square else rng.uniform(0, 6.3, 3))
        surfaces += placed(piece, rigid(turn.as_matrix(), rng.normal(0, 0.05, 3)))
    floor = min(surface.mesh.vertices[:, 2].min() for surface in surfaces)
    return placed(surfaces, rigid(None, (0, 0, -floor)))


def reaching_arm(rng: Generator, target: Array, away: Array) -> list[Surface]:
    """An arm whose fingertips touch `target`, coming roughly from the direction `away`."""

    def veer(direction: Array, spread: float) -> Array:
        turned = direction / np.linalg.norm(direction) + rng.normal(0, spread, 3)
        return turned / np.linalg.norm(turned)

    tone = np.array([1.0, rng.uniform(0.66, 0.82), rng.uniform(0.52, 0.72)]) * rng.uniform(90, 250)
    skin = Material(mottled(rng, tone if rng.random() < 0.9 else any_colour(rng), 16, 16, 0.05, (8, 8)), 0.1, 6.0)
    sleeve = skin if rng.random() < 0.5 else Material(mottled(rng, any_colour(rng), 32, 32, 0.15, (16, 8)))
    back = veer(away, 0.3)
    across = veer(np.cross(back, _UP), 0.3)
    knuckles = target + 0.06 * back + 0.025 * _UP
    wrist = knuckles + 0.09 * veer(back, 0.2)
    elbow = wrist + 0.27 * veer(back, 0.3)
    surfaces = [
        Surface(capsule(wrist, elbow, 0.028, 0.045), sleeve),
        Surface(capsule(elbow, elbow + 0.3 * veer(back + _UP, 0.4), 0.045, 0.055), sleeve),
    ]
    for offset in (-0.03, -0.01, 0.01, 0.03, 0.055):
        root = knuckles + offset * across + 0.04 * back * (offset > 0.05)
        middle = root - 0.04 * veer(back, 0.15)
        tip = middle - 0.04 * veer(back + 0.9 * _UP, 0.2)
        rods = (
            (wrist + 0.3 * offset * across, root, 0.02, 0.013),
            (root, middle, 0.011, 0.009),
            (middle, tip, 0.009, 0.007),
        )
        surfaces += [Surface(capsule(*rod), skin) for rod in rods]
    return surfaces


def contents(rng: Generator, photos: PhotoPool, low: Array, high: Array) -> list[Surface]:
    """Half of the time nothing, else a few things on the floor of the box between two corners."""
    surfaces = []
    for _ in range(rng.choice([0, 0, 0, 1, 3, 6])):
        size = (high - low) * rng.uniform(0.1, (0.7, 0.6, 0.95))
        corner = low + (high - low - size) * (rng.random(), rng.random(), 0)
        surfaces.append(Surface(cuboid(size, corner + size / 2), Material(any_texture(rng, photos, 32))))
    return surfaces
