"""Random glasses and sunglasses, in wire or plastic, folded or open."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import scissors
from recap_offline.synthetic.mesh import cuboid, joined, loft, tube
from recap_offline.synthetic.render import Material, Surface
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen, boxed
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_finish, grey, metal, mottled, vivid
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import MIRROR
from recap_ros.geometry.transforms import apply, rigid, rotation_matrix
from recap_ros.objects.category import Category

_CATEGORY = Category.shipped("eyeglasses")
_FORWARD = (1.0, 0.0, 0.0)


def eyeglasses(rng: Generator, _photos: PhotoPool) -> Specimen:
    """A pair with each temple at a random opening, lying upright, upside down or on its back."""
    half = _CATEGORY.width * np.exp(rng.normal(0, _CATEGORY.spread)) / 2
    wire = rng.random() < 0.3
    frame = metal(rng) if wire and rng.random() < 0.7 else _plastic(rng)
    rod = rng.uniform(0.0009, 0.0016) if wire else rng.uniform(0.0018, 0.006)
    height, wrap = rng.uniform(0.014, 0.031), rng.uniform(0.002, 0.02)
    hinge = np.array([-wrap - rng.uniform(0.003, 0.009), half - 0.002, height * rng.uniform(0.0, 0.75)])
    front = _front(rng, half, height, wrap, rod, hinge, frame)

    length, drop, bend = half * rng.uniform(1.65, 2.15), rng.uniform(0.004, 0.04), rng.uniform(0.4, 0.75)
    along = np.linspace(0, 1, 9)
    bow = rng.uniform(0, 0.025) * along**3 - rng.uniform(0, 0.004) * np.sin(np.pi * along)
    fall = drop * ((along - bend).clip(0) / (1 - bend)) ** 1.6 + rng.uniform(-0.05, 0.08) * length * along
    path = np.c_[bow, -length * along, -fall]
    tall = np.interp(along, (0, 0.6, 0.9, 1), rod * rng.uniform((1, 0.8, 1, 0.5), (2.2, 1.2, 1.8, 1)))
    material = frame if rng.random() < 0.75 else _plastic(rng)
    temples = [[Surface(tube(path * sign, max(0.55 * rod, 0.0011), tall), material)] for sign in (1, MIRROR)]

    kind, widest = rng.random(), rng.uniform(1.5, 1.7)
    states = (
        rng.uniform(0, widest, 2) if kind < 0.66 else np.full(2, widest) if kind < 0.86 else rng.uniform(0, 0.15, 2)
    )
    if kind < 0.15:
        states[rng.integers(2)] = widest
    specimen = boxed(_CATEGORY, [front, *temples], np.stack([hinge, hinge * MIRROR]), states)
    lying = rng.choice(3, p=(0.7, 0.18, 0.12))
    tilt = rigid(rotation_matrix(((0, rng.normal(0, 0.1), 0), (np.pi, 0, 0), (0, -rng.uniform(0.5, 1.5), 0))[lying]))
    tilt = tilt if lying < 2 or states.max() < 0.7 else np.eye(4)
    floor = apply(tilt, specimen.articulation.corners())[:, 2].min()
    return replace(specimen, rest=rigid(None, (0, 0, -floor)) @ tilt)


def _plastic(rng: Generator) -> Material:
    colour = (grey(rng, 8, 50), grey(rng, 8, 50), vivid(rng), any_colour(rng), grey(rng, 120, 240))[rng.integers(5)]
    return any_finish(rng, mottled(rng, colour, 8, 32, float(rng.choice([0.02, 0.3])), (16, 3)))


def _front(
    rng: Generator, half: float, height: float, wrap: float, rod: float, hinge: Array, frame: Material
) -> list[Surface]:
    """Two rims with their lenses, the bridge and the end pieces. The lenses' lower edges lean towards the cheeks."""
    lean = rng.uniform(-0.03, 0.2)

    def curved(flat_points: Array) -> Array:
        across, up = flat_points[..., :1], flat_points[..., 1:]
        return np.concatenate([lean * (up - hinge[2]) - wrap * (across / half) ** 2, flat_points], -1)

    nose, end = rng.uniform(0.006, 0.011), rng.uniform(0.003, 0.01)
    radii = np.array([(half - nose - end) / 2, height])
    turn = np.linspace(0, 2 * np.pi, 21)
    circle = np.c_[np.cos(turn), np.sin(turn)]
    outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.4, 1)
    outline[:, 0] *= 1 + rng.uniform(0, 0.15) * (outline[:, 1] - 1)
    outline[:, 1] += rng.normal(0, 0.08) * outline[:, 0]
    middle = np.array([nose + radii[0], 0])
    rim = curved(middle + radii * outline)
    girth = rod * np.where(circle[:, 1] > 0, 1, rng.choice([1, 0.75, 0.3]))
    lens = curved(middle + radii * outline * np.array([1, 0.6, 0.01])[:, None, None])
    piece = np.stack([rim[1], curved(np.array([half - 0.002, hinge[2]])), hinge])
    bridge = curved(
        np.c_[np.linspace(-1.4, 1.4, 4) * nose, height * rng.uniform(0.2, 0.6) + np.array([0, 2e-3, 2e-3, 0])]
    )
    meshes = [tube(bridge, rod, rod, _FORWARD)]
    if rng.random() < 0.2:
        meshes.append(tube(np.stack([rim[6], rim[6] * MIRROR]), rod, rod, _FORWARD))
    for sign in (1, MIRROR):
        meshes += [tube(rim * sign, girth, rod, _FORWARD), tube(piece * sign, rod, 1.4 * rod)]
        meshes.append(cuboid((0.005, 0.002, 0.009), np.array([-0.005, nose, -0.002]) * sign))
    surfaces = [Surface(joined(meshes), frame)]
    # The renderer has no transparency, so a clear lens is left out.
    if rng.random() < 0.55:
        tint = (grey(rng, 5, 60), grey(rng, 60, 230), 0.7 * any_colour(rng))[rng.choice(3, p=(0.45, 0.3, 0.25))]
        glass = Material(mottled(rng, tint, 8, 8, 0.1, (3, 3)), rng.random(), 60.0, rng.uniform(0, 0.35))
        surfaces.append(Surface(joined([loft(lens), loft(lens * MIRROR)]), glass))
    return surfaces


EYEGLASSES = ShapeGenerator(
    _CATEGORY, eyeglasses, scissors.lookalike, Views(front=0.4, spread=0.9, elevations=(3.0, 36.0, 80.0))
)
