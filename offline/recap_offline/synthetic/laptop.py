"""Random laptops, from thin wedges to thick old ones, and things that resemble them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import laptop_faces as faces
from recap_offline.synthetic.mesh import Mesh, capsule, plate, slab
from recap_offline.synthetic.props import block
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.textures import PhotoPool, any_finish, flat, grey
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.objects.category import Category

_CATEGORY = Category.shipped("laptop")
_ACROSS = np.array([0.0, 1.0, 0.0])
_UPSIDE_DOWN = rigid(rotation_matrix((0, np.pi, 0)))


def laptop(rng: Generator, photos: PhotoPool) -> Specimen:
    """A laptop at a random opening."""
    width = float(np.clip(rng.normal(_CATEGORY.width, 0.035), 0.24, 0.42))
    depth = width * (rng.normal(0.69, 0.025) if rng.random() < 0.65 else rng.uniform(0.62, 0.87))
    bulk = rng.random() ** 1.5
    height = 0.008 + 0.03 * bulk * rng.uniform(0.6, 1.1)
    thickness = 0.004 + 0.011 * bulk * rng.uniform(0.4, 1.1)
    # The pivot lies in the lid, or lower, so that the open lid drops behind the base; some bases reach behind it.
    dropped = rng.random() < 0.45
    setback = thickness / 2 + (rng.uniform(0, 0.03) if not dropped and rng.random() < 0.3 else 0.0)
    pivot = np.array(
        [setback - depth / 2, 0, height / 2 + (-rng.uniform(0, 0.45) * height if dropped else thickness / 2)]
    )
    lid_size = np.array([depth - setback + thickness / 2 - rng.choice([0, 0, rng.uniform(0, 0.008)]), width, thickness])
    lid_centre = np.array([(lid_size[0] - thickness) / 2, 0, (height + thickness) / 2 + 0.0005 - pivot[2]])
    base_size = np.array([depth, width, height])
    layout = np.array([[base_size, np.zeros(3), np.zeros(3)], [lid_size, lid_centre, pivot]])

    case, radius = faces.case_colour(rng), rng.uniform(0.002, 0.018)
    shell = any_finish(rng, flat(case))
    lid = placed(_lid(rng, photos, lid_size, radius, case, shell), rigid(None, lid_centre))
    parts = [_base(rng, base_size, radius, case, shell) + _hinges(rng, pivot, width, thickness, shell), lid]
    return Specimen(_CATEGORY.articulate(layout, np.array([_opening(rng)])), parts)


def _opening(rng: Generator) -> float:
    low, high = ((0, 0), (0, 30), (20, 90), (85, 140), (135, 180))[rng.choice(5, p=(0.07, 0.14, 0.28, 0.44, 0.07))]
    return float(np.radians(rng.uniform(low, high)))


def _base(rng: Generator, size: Array, radius: float, case: Array, shell: Material) -> list[Surface]:
    top, rim, bottom = slab(size, radius, (rng.uniform(0, 0.003), rng.uniform(0, 0.012)))
    taper = rng.uniform(0, 0.7) * (rng.random() < 0.4)

    def wedge(mesh: Mesh) -> Mesh:
        x, y, z = mesh.vertices.T
        return replace(mesh, vertices=np.c_[x, y, z + (size[2] / 2 - z) * taper * (x / size[0] + 0.5)])

    sides = case if rng.random() < 0.7 else faces.case_colour(rng)
    return [
        Surface(top, replace(shell, texture=faces.deck(rng, case, size[1]))),
        Surface(wedge(rim), replace(shell, texture=faces.ports(rng, sides))),
        Surface(wedge(bottom), shell),
    ]


def _hinges(rng: Generator, pivot: Array, width: float, thickness: float, shell: Material) -> list[Surface]:
    material = shell if rng.random() < 0.4 else any_finish(rng, flat(faces.case_colour(rng)))
    reach, radius = width * rng.uniform(0.3, 0.46), thickness * rng.uniform(0.5, 0.8) + 0.001
    spans = [(-reach, reach)] if rng.random() < 0.5 else [(-reach, 0.03 - reach), (reach - 0.03, reach)]
    return [Surface(capsule(pivot + a * _ACROSS, pivot + b * _ACROSS, radius, radius), material) for a, b in spans]


def _lid(rng: Generator, photos: PhotoPool, size: Array, radius: float, case: Array, shell: Material) -> list[Surface]:
    outside = case if rng.random() < 0.7 else faces.case_colour(rng)
    back = replace(shell, texture=faces.cover(rng, photos, outside))
    return placed(_display(rng, photos, size, radius, case, back), _UPSIDE_DOWN)


def _display(
    rng: Generator, photos: PhotoPool, size: Array, radius: float, case: Array, back: Material
) -> list[Surface]:
    """A screen that faces z, with its lower edge towards x."""
    front, rim, rear = slab(size, radius, (rng.uniform(0, 0.0015), rng.uniform(0, 0.006)))
    frame = case if rng.random() < 0.45 else grey(rng, 5, 40)
    side, above = rng.uniform(0.003, 0.024), rng.uniform(0.005, 0.024)
    below = above + rng.uniform(0, 0.02)
    panel = plate(size[0] - above - below, size[1] - 2 * side).moved(
        rigid(None, ((above - below) / 2, 0, size[2] / 2 + 2e-4))
    )
    lit = rng.random() < 0.55
    glass = Material(
        faces.picture(rng, photos) if lit else flat(grey(rng, 2, 45)),
        gloss=rng.random() ** 2,
        shininess=np.exp(rng.uniform(1.5, 5.5)),
        mirror=0.25 * rng.random() ** 2,
        glow=float(lit),
    )
    finish = replace(glass, glow=0.0) if rng.random() < 0.35 else back
    return [
        Surface(front, replace(finish, texture=faces.bezel(rng, frame))),
        Surface(panel, glass),
        Surface(rim, replace(back, texture=back.texture[:1, :1])),
        Surface(rear, back),
    ]


def lookalike(rng: Generator, photos: PhotoPool) -> list[Surface]:
    """A monitor, a keyboard, both, a tablet, a book or a box with an open lid."""
    kind, case = rng.integers(6), faces.case_colour(rng)
    shell = any_finish(rng, flat(case))
    size = np.array([rng.uniform(0.55, 0.8), 1, rng.uniform(0.02, 0.1)]) * rng.uniform(0.25, 0.5)
    if kind == 0:
        return placed(_display(rng, photos, size * (0.7, 0.7, 0.3), 0.01, case, shell), rigid(None, (0, 0, 0.006)))
    if kind == 1:
        return block(rng, photos, size * (1, 1, 2))
    if kind == 2:
        height = rng.uniform(0.04, 0.2)
        hinge = rigid(rotation_matrix((0, -rng.uniform(0.3, 2.4), 0)), (-size[0] / 2, 0, height))
        lid = placed(block(rng, photos, size), hinge @ rigid(None, (size[0] / 2, 0, 0)))
        return block(rng, photos, np.r_[size[:2], height]) + lid
    surfaces: list[Surface] = []
    if kind != 3:
        middle = (-0.12, 0, size[0] / 2 + rng.uniform(0.05, 0.15))
        upright = rigid(rotation_matrix((0, rng.uniform(1.35, 1.6), 0)), middle)
        surfaces += placed(_display(rng, photos, size, 0.005, case, shell), upright)
        surfaces.append(Surface(capsule(np.array([-0.17, 0, 0]), np.add(middle, (-0.05, 0, 0)), 0.025, 0.02), shell))
        surfaces += placed((Surface(mesh, shell) for mesh in slab((0.16, 0.2, 0.02), 0.05)), rigid(None, (-0.15, 0, 0)))
    if kind != 4:
        keys = flat(case, 320, 110)
        faces.keyboard(rng, keys, np.array([0.02, 0.08, 0.98, 0.94]), case, int(rng.choice(faces.EXTRA_COLUMNS)))
        top, rim, _ = slab((0.14, rng.uniform(0.3, 0.45), 0.02), 0.005)
        board = [Surface(top, replace(shell, texture=keys)), Surface(rim, shell)]
        surfaces += placed(
            board, rigid(rotation_matrix((0, 0, rng.normal(0, 0.15))), (0.14, rng.normal(0, 0.05), 0.01))
        )
    return surfaces


LAPTOPS = ShapeGenerator(_CATEGORY, laptop, lookalike)
