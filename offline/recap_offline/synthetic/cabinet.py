"""Random things with a door that is hinged at one side: microwaves, safes and cupboards."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import furniture
from recap_offline.synthetic.fronts import CABINET
from recap_offline.synthetic.handles import Z_TO_X, HandleStyle
from recap_offline.synthetic.mesh import Mesh, between, cuboid, joined, lathe, slab
from recap_offline.synthetic.render import Material, Surface
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen, opening
from recap_offline.synthetic.textures import (
    PhotoPool,
    any_colour,
    any_finish,
    contrasting,
    fill,
    flat,
    grey,
    metal,
    mottled,
    write,
)
from recap_ros.arrays import Array, Image
from recap_ros.geometry.transforms import rigid


def cabinet(rng: Generator, photos: PhotoPool) -> Specimen:
    """An appliance, or one door of a piece of furniture."""
    kind = rng.random()
    return furniture.built_in(rng, photos, CABINET.name) if kind < 0.4 else _appliance(rng, photos, kind < 0.7)


def _appliance(rng: Generator, photos: PhotoPool, microwave: bool) -> Specimen:
    mirrored = rng.random() < (0.25 if microwave else 0.6)
    side = -1 if mirrored else 1
    if microwave:
        size = rng.uniform(0.42, 0.62) * np.array([rng.uniform(0.55, 0.92), 1, rng.uniform(0.48, 0.72)])
        panel, edge = (
            size[1] * rng.uniform(0.14, 0.3) * (rng.random() < 0.92),
            rng.uniform(0, 0.025) * (rng.random() < 0.4),
        )
        thickness, proud, wall = rng.uniform(0.012, 0.045), 1.0, rng.uniform(0.02, 0.04)
    else:
        size = rng.uniform(0.3, 0.6) * np.array([rng.uniform(0.55, 1.15), 1, rng.triangular(0.5, 1.0, 2.8)])
        panel, edge = size[1] * rng.uniform(0.1, 0.25) * (rng.random() < 0.1), rng.uniform(0.004, 0.075)
        thickness, proud, wall = rng.uniform(0.015, 0.07), float(rng.choice([0.05, 1.0], p=(0.7, 0.3))), edge + 0.004
    colour = (grey(rng, 200, 250), grey(rng, 3, 60), grey(rng, 60, 200), any_colour(rng))[rng.integers(4)]
    shell = any_finish(rng, mottled(rng, colour, 8, 8, 0.03, (3, 3)))
    face = colour if rng.random() < 0.6 else grey(rng, 10, 240)
    vent = size[2] * rng.uniform(0.04, 0.18) * (rng.random() < 0.25)
    leaf = np.array([thickness, size[1] - panel - 2 * edge, size[2] - 2 * edge - vent])
    half = size / 2
    front = half[0] - proud * thickness

    low = np.array([wall - half[0], side * (wall - half[1]), wall - half[2]])
    high = np.array([front, side * (half[1] - panel - wall), half[2] - wall - vent])
    low, high = np.minimum(low, high), np.maximum(low, high)
    lining = Material(flat(grey(rng, 20, 240) if rng.random() < 0.6 else 0.7 * colour))
    base = [Surface(_walls(-half, np.r_[front, half[1:]], low, high), shell)]
    base.append(Surface(_walls(low - 0.001, high + (-0.004, 0.001, 0.001), low + 0.001, high - 0.001), lining))
    feet = [
        cuboid((0.03, 0.03, 0.012), (0.8 * x * half[0], 0.8 * y * half[1], -half[2] - 0.006))
        for x in (-1, 1)
        for y in (-1, 1)
    ]
    base.append(Surface(joined(feet), Material(flat(grey(rng, 10, 80)))))
    if vent:
        base.append(Surface(between((front, -half[1], half[2] - vent), half), replace(shell, texture=flat(0.8 * face))))
    if panel:
        middle = np.array([half[0], side * (half[1] - panel / 2), -vent / 2])
        base += _controls(rng, shell, face, middle, panel - 0.004, size[2] - edge - vent, thickness)
    if microwave:
        table = lathe([0, 0.42 * min((high - low)[:2]), 0.44 * min((high - low)[:2])], [0.008, 0.008, 0.016])
        base.append(
            Surface(
                table.moved(rigid(None, np.r_[(low + high)[:2] / 2, low[2]])), any_finish(rng, flat(grey(rng, 90, 230)))
            )
        )
    else:
        base += furniture.shelves(rng, photos, lining, low, high - (thickness + 0.01, 0, 0))

    centre = np.array([-thickness / 2, side * leaf[1] / 2, 0])
    picture = _window(rng, face) if microwave or rng.random() < 0.1 else mottled(rng, face, 8, 8, 0.03, (3, 3))
    back = lining if rng.random() < 0.35 else replace(shell, texture=picture if microwave else shell.texture)
    glossy = replace(shell, texture=picture, mirror=rng.uniform(0, 0.15) * microwave)
    top, rim, bottom = (mesh.moved(rigid(None, centre) @ Z_TO_X) for mesh in slab(leaf[::-1], rng.uniform(0, 0.02)))
    door = [Surface(top, glossy), Surface(rim, replace(shell, texture=flat(0.8 * face))), Surface(bottom, back)]
    if not microwave:
        spot = np.array([0.012, side * leaf[1] * rng.uniform(0.4, 0.7), leaf[2] * rng.uniform(-0.05, 0.25)])
        door += _controls(rng, shell, grey(rng, 10, 200), spot, rng.uniform(0.06, 0.14), rng.uniform(0.06, 0.14), 0.012)
    style = HandleStyle.any(rng, shell, "bar bar bow rail none none" if microwave else "bar bow knob cup none")
    style = replace(style, length=leaf[2] * rng.uniform(0.5, 0.9) if microwave else style.length)
    handle = style.at(side * leaf[1] * rng.uniform(0.85, 0.94), 0, 0.9 * leaf[2], microwave or rng.random() < 0.7)

    origin = (half[0] + 0.002, edge - half[1], -vent / 2)
    layout = np.array([[size, (0, 0, 0), (0, 0, 0)], [leaf, centre * (1, side, 1), origin]])
    articulation = CABINET.articulate(layout, np.array([opening(rng, float(rng.choice([2.0, 2.0, 3.0])), 0.16)]))
    articulation = articulation.mirrored() if mirrored else articulation
    return Specimen(articulation, [base, door], rigid(None, (0, 0, half[2] + 0.012)), handle, mirrored=mirrored)


def _walls(outer_low: Array, outer_high: Array, low: Array, high: Array) -> Mesh:
    """A box with a cavity that is open towards x."""
    x0, _, z0 = outer_low
    x1, _, z1 = outer_high
    return joined(
        [
            between(outer_low, (x1, low[1], z1)),
            between((x0, high[1], z0), outer_high),
            between((x0, low[1], z0), (x1, high[1], low[2])),
            between((x0, low[1], high[2]), (x1, high[1], z1)),
            between((x0, low[1], low[2]), (low[0], high[1], high[2])),
        ]
    )


def _window(rng: Generator, colour: Array) -> Image:
    image = flat(colour, 128, 96)
    margins = rng.uniform(0.03, 0.2, 2)
    if rng.random() < 0.5:
        fill(image, np.r_[margins * rng.random(2), 1 - margins * rng.random(2)], grey(rng, 5, 50))
    fill(image, np.r_[margins, 1 - margins], grey(rng, 5, 60) if rng.random() < 0.75 else grey(rng, 60, 190))
    write(rng, image, (rng.uniform(0.15, 0.6), float(rng.choice([0.06, 0.94]))), 0.15, contrasting(rng, colour))
    return image


def _controls(
    rng: Generator, shell: Material, colour: Array, middle: Array, width: float, height: float, thickness: float
) -> list[Surface]:
    """A panel with a display and keys or dials, whose face is centred on `middle`."""
    image, ink = flat(colour, 40, 96), contrasting(rng, colour)
    fill(image, (0.15, 0.07, 0.85, rng.uniform(0.12, 0.22)), any_colour(rng) * rng.uniform(0, 0.6))
    dials, rows = rng.choice([0, 0, 1, 2]), rng.integers(3, 8)
    for row in range(0 if dials == 2 else rows // (1 + dials)):
        for left in (0.14, 0.4, 0.66):
            top = 0.28 + 0.6 * row / rows
            fill(image, (left, top, left + 0.18, top + 0.35 / rows), ink, int(rng.choice([-1, 1])))
    body = cuboid((thickness, width, height), middle - (thickness / 2, 0, 0))
    surfaces = [Surface(body, replace(shell, texture=flat(colour)))]
    surfaces.append(Surface(cuboid((0.001, width, height), middle), replace(shell, texture=image)))
    radius = width * rng.uniform(0.18, 0.36)
    for z in (-0.22, 0.14)[:dials]:
        dial = lathe([radius, 0.85 * radius, 0], [0, 0.018, 0.02]).moved(
            rigid(None, middle + (0, 0, z * height)) @ Z_TO_X
        )
        surfaces.append(Surface(dial, metal(rng)))
    return surfaces


CABINETS = ShapeGenerator(CABINET, cabinet, furniture.lookalike, furniture.FROM_THE_FRONT)
