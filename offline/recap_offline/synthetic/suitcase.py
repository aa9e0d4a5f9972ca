"""Random boxes with a hinged lid: suitcases, briefcases, chests, cartons, pencil cases and tool boxes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.handles import HandleStyle
from recap_offline.synthetic.mesh import cuboid, joined, loft, rounded_rectangle, slab
from recap_offline.synthetic.props import block, contents, vessel
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen, opening
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import (
    PhotoPool,
    any_colour,
    any_finish,
    any_texture,
    flat,
    grey,
    metal,
    mottled,
    stickers,
    wood,
)
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.objects.category import Category

_CATEGORY = Category.shipped("suitcase")
_OVERTURNED = rigid(rotation_matrix((np.pi, 0, 0)))
_FORMS = {
    # Ranges of the width in metres; of the depth and the whole height in widths; of the lid's share of the height.
    "suitcase": ((0.38, 0.75), (0.58, 0.85), (0.14, 0.4), (0.2, 0.5)),
    "chest": ((0.2, 0.8), (0.45, 0.9), (0.35, 0.9), (0.04, 0.4)),
    "carton": ((0.18, 0.5), (0.55, 1.25), (0.1, 0.9), (0.01, 0.04)),
    "case": ((0.15, 0.28), (0.25, 0.6), (0.09, 0.25), (0.05, 0.45)),
}


def suitcase(rng: Generator, photos: PhotoPool) -> Specimen:
    """A box at a random opening."""
    form = str(rng.choice(list(_FORMS), p=(0.3, 0.28, 0.18, 0.24)))
    width, *shares, lid_share = rng.uniform(*np.transpose(_FORMS[form]))
    depth, height = width * np.array(shares)
    size = np.array([depth, width, height * (1 - lid_share)])
    plate = form != "suitcase" and rng.random() < 0.4
    lid_size = np.array([depth, width, max(width * rng.uniform(0.006, 0.03) if plate else height * lid_share, 0.003)])
    square = form == "carton" or rng.random() < (0.6 if form == "chest" else 0.35)
    radius, bevel = (0.0, 0.0) if square else rng.uniform(0.02, 0.16, 2) * min(depth, width)
    wall = width * (0.008 if form == "carton" else rng.uniform(0.006, 0.05 if form == "chest" else 0.025))

    outside = _outside(rng, photos, form)
    inside, lip = _lining(rng, photos, outside), outside if rng.random() < 0.7 else metal(rng)
    lift = size[2] * rng.uniform(0.04, 0.2) * (form == "chest" and rng.random() < 0.4)
    body = size - (0, 0, lift)
    base = _tray(body, radius, bevel, wall, outside, inside, lip)
    base += contents(rng, photos, wall + radius / 3 - body / 2, body / 2 - wall - radius / 3 * np.array([1, 1, 0]))
    base = placed(base, rigid(None, (0, 0, lift / 2))) + (_feet(size, lift, outside) if lift else [])
    if rng.random() < 0.3:
        outside = _outside(rng, photos, form)
    if rng.random() < 0.4:
        inside = _lining(rng, photos, outside)
    dome = lid_size[2] if form == "chest" and rng.random() < 0.3 else bevel
    if plate:
        lid_size[:2] += rng.choice([0, width * rng.uniform(0, 0.05)])
        faces = zip(slab(lid_size, radius), (outside, outside, inside), strict=True)
        lid = [Surface(*face) for face in faces]
        catch = cuboid((0.1 * depth, width * rng.uniform(0.05, 0.2), 0.003), (0.42 * depth, 0, -lid_size[2] / 2))
        lid += [Surface(catch, metal(rng))] * (rng.random() < 0.4)
    else:
        lid = placed(_tray(lid_size, radius, dome, wall, outside, inside, lip), _OVERTURNED)
    if form == "carton" and rng.random() < 0.5:
        tuck = min(0.03, 0.7 * size[2])
        lid.append(Surface(cuboid((0.003, 0.9 * width, tuck), (depth / 2 - 2 * wall, 0, -tuck / 2)), inside))
    elif form != "carton":
        base, lid = _fittings(rng, form, size, lid_size, base, lid, outside)
    centre = np.array([depth / 2, 0, lid_size[2] / 2 + 0.001])
    layout = np.array([[size, (0, 0, 0), (0, 0, 0)], [lid_size, centre, (-depth / 2, 0, size[2] / 2)]])
    state = opening(rng, float(rng.choice([2.2, 3.1, 3.1])), 0.08)
    return Specimen(_CATEGORY.articulate(layout, np.array([state])), [base, placed(lid, rigid(None, centre))])


def _outside(rng: Generator, photos: PhotoPool, form: str) -> Material:
    kind = rng.random()
    if form == "carton" and kind < 0.6:
        texture = mottled(rng, np.array([1, 0.78, 0.55]) * rng.uniform(140, 225), 96, 96, 0.03, (5, 5))
        stickers(rng, texture, int(rng.integers(4)), 0.35)
        return Material(texture)
    if kind < 0.45:
        return any_finish(rng, wood(rng) if form == "chest" else flat(any_colour(rng)))
    return any_finish(rng, any_texture(rng, photos))


def _lining(rng: Generator, photos: PhotoPool, outside: Material) -> Material:
    kind = rng.random()
    texture = flat(grey(rng, 20, 255)) if kind < 0.7 else any_texture(rng, photos)
    lining = outside if kind < 0.5 else any_finish(rng, texture)
    return replace(lining, texture=(lining.texture * rng.uniform(0.6, 1)).astype(np.uint8))


def _feet(size: Array, height: float, material: Material) -> list[Surface]:
    """Four, in the lower corners of a box around the origin."""
    foot = np.array([0.1 * size[1], 0.1 * size[1], height])
    corners = [(size - foot) / 2 * (x, y, -1) for x in (-1, 1) for y in (-1, 1)]
    return [Surface(joined([cuboid(foot, corner) for corner in corners]), material)]


def _tray(
    size: Array, radius: float, bevel: float, wall: float, outside: Material, inside: Material, lip: Material
) -> list[Surface]:
    """A box around the origin that is open at the top."""
    floor = min(wall, size[2] / 2)
    hollow = size - (2 * wall, 2 * wall, floor)
    bevel = min(bevel, size[2] / 2)
    radius = max(radius, bevel)
    _, rim, bottom = slab(size, radius, (0, bevel))
    inner = [mesh.moved(rigid(None, (0, 0, floor / 2))) for mesh in slab(hollow, radius - wall, (0, bevel))[1:]]
    rings = [
        rounded_rectangle(box[0], box[1], min(max(r, 0), box[:2].min() / 2))[0]
        for box, r in ((size, radius), (hollow, max(radius - wall, bevel)))
    ]
    edge = loft(np.dstack([np.stack(rings), np.full((2, len(rings[0])), size[2] / 2)]))
    return [Surface(joined([rim, bottom]), outside), Surface(joined(inner), inside), Surface(edge, lip)]


def _fittings(
    rng: Generator, form: str, size: Array, lid_size: Array, base: list[Surface], lid: list[Surface], outside: Material
) -> tuple[list[Surface], list[Surface]]:
    """Latches, a handle, straps and ribs."""
    depth, width, height = size
    steel, clasp = metal(rng), width * rng.uniform(0.03, 0.09)
    for y in ((), (0,), (-0.3, 0.3))[rng.integers(3)]:
        base.append(
            Surface(cuboid((0.1 * clasp, clasp, clasp / 2), (depth / 2, y * width, height / 2 - clasp / 4)), steel)
        )
        drop = rng.choice([0.3, 0.8]) * clasp
        lid.append(Surface(cuboid((0.2 * clasp, 0.7 * clasp, drop), (depth / 2, y * width, -lid_size[2] / 2)), steel))
    if form == "suitcase" or (form == "chest" and rng.random() < 0.3):
        grip = HandleStyle.any(rng, outside, "bow bow bar").at(0, 0.15 * height, 0.4 * width)
        base += placed(grip, rigid(None, (depth / 2, 0, 0)))
    if rng.random() < 0.3:
        band, count = any_finish(rng, flat(any_colour(rng))) if rng.random() < 0.6 else outside, rng.integers(2, 6)
        for y in np.linspace(-0.3, 0.3, count) * width:
            lid.append(Surface(cuboid((0.8 * depth, 0.1 * width / count, 0.004), (0, y, lid_size[2] / 2)), band))
    if form == "case" and rng.random() < 0.4:
        base.append(
            Surface(cuboid((0.002, 0.9 * width, 0.8 * height), (rng.uniform(-0.3, 0.3) * depth, 0, 0)), outside)
        )
    return base, lid


def lookalike(rng: Generator, photos: PhotoPool) -> list[Surface]:
    """A book, a solid block, a bowl, or a tray or crate that has no lid."""
    size, kind = np.exp(rng.uniform(np.log((0.12, 0.15, 0.015)), np.log((0.4, 0.5, 0.3)))), rng.integers(4)
    if kind == 0:
        return vessel(rng, photos, size[0] / 2, size[2] + 0.03)
    if kind == 1:
        return block(rng, photos, size)
    material = _outside(rng, photos, "carton")
    tray = _tray(size, rng.uniform(0, 0.03), 0.0, 0.005, material, material, material)
    return placed(tray + contents(rng, photos, 0.01 - size / 2, size / 2 - 0.005), rigid(None, (0, 0, size[2] / 2)))


SUITCASES = ShapeGenerator(_CATEGORY, suitcase, lookalike, Views(spread=0.8, elevations=(2.0, 32.0, 70.0)))
