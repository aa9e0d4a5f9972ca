"""The doors and drawers of furniture, each with the compartment behind it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.handles import HandleStyle
from recap_offline.synthetic.mesh import Mesh, between, cuboid, joined
from recap_offline.synthetic.props import contents
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import Specimen, opening
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_finish, any_texture, flat, grey, mottled, wood
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid
from recap_ros.objects.category import Category

CABINET, DRAWER = Category.shipped("cabinet"), Category.shipped("drawer")


@dataclass(frozen=True, eq=False)
class Style:
    """What all fronts of one piece share. `frame` is the width of a panelled front's border, or zero."""

    body: Material
    front: Material
    inside: Material
    handle: HandleStyle
    thickness: float
    frame: float
    raised: bool
    glass: Material | None
    handle_height: float
    pairs: bool
    labelled: bool

    @classmethod
    def any(cls, rng: Generator, photos: PhotoPool) -> Style:
        """Wood, paint or office steel."""

        def finish() -> Material:
            kind = rng.random()
            if kind < 0.42:
                return any_finish(rng, wood(rng))
            colour = grey(rng, 190, 250) if kind < 0.62 else grey(rng, 15, 190) if kind < 0.8 else any_colour(rng)
            return any_finish(
                rng, mottled(rng, colour, 8, 8, 0.015, (3, 3)) if kind < 0.92 else any_texture(rng, photos)
            )

        body = finish()
        front = body if rng.random() < 0.72 else finish()
        inside = body if rng.random() < 0.5 else finish()
        glass = Material(flat(grey(rng, 10, 120)), 0.6, 40.0, rng.uniform(0.1, 0.5)) if rng.random() < 0.15 else None
        return cls(
            body,
            front,
            replace(inside, texture=(inside.texture * rng.uniform(0.5, 1)).astype(np.uint8)),
            HandleStyle.any(rng, front),
            rng.uniform(0.014, 0.026),
            rng.uniform(0.02, 0.07) * (rng.random() < 0.42),
            rng.random() < 0.5,
            glass,
            float(rng.choice([0, rng.uniform(0, 1)])),
            rng.random() < 0.35,
            rng.random() < 0.2,
        )


def drawer(rng: Generator, photos: PhotoPool, style: Style, size: Array, closed: float) -> Specimen:
    """A drawer whose opening has this size. Its base has no surfaces yet."""
    depth, width, height = size
    side, top = width / 2 - rng.uniform(0.004, 0.02), height * rng.uniform(0.15, 0.45)
    floor, back, wall = 0.01 - height / 2, 0.02 - depth, rng.uniform(0.004, 0.014)
    travel = opening(rng, 0.9 * depth, closed)
    surfaces = _panel(style, width, height, 0.0, None)
    if travel:
        walls = [between((back, y * side, floor), (-0.004, y * (side - wall), top)) for y in (-1, 1)]
        walls += [
            between((back, -side, floor), far) for far in ((-0.004, side, floor + 0.005), (back + wall, side, top))
        ]
        surfaces.append(Surface(joined(walls), style.inside))
        low, high = np.array([back, wall - side, floor]), np.array([-0.03, side - wall, top])
        surfaces += contents(rng, photos, low, high)
    z = style.handle_height * max(height / 2 - 0.025, 0)
    two = style.pairs and width > 0.45 and style.handle.kind != "rail"
    handle = [x for y in ((-0.27, 0.27) if two else (0,)) for x in style.handle.at(y * width, z, width / (1 + 2 * two))]
    if style.labelled and height > 0.15:
        label = cuboid((0.004, 0.08, 0.035), (0, 0, z + (0.045 if z < height / 2 - 0.07 else -0.05)))
        surfaces.append(Surface(label, Material(flat(grey(rng, 120, 255)))))
    layout = np.array([[size, (0, 0, 0), (0, 0, 0)], [size, (-depth / 2, 0, 0), (depth / 2, 0, 0)]])
    return Specimen(DRAWER.articulate(layout, np.array([travel])), [[], surfaces], handle=handle)


def door(rng: Generator, style: Style, size: Array, closed: float, mirrored: bool) -> Specimen:
    """A door on a compartment of this size, hinged at +y if `mirrored`. Its base has no surfaces yet."""
    depth, width, height = size
    side, thickness = -1 if mirrored else 1, style.thickness
    z = (
        (style.handle.kind != "rail")
        * rng.choice([-1, 0, 1], p=(0.25, 0.4, 0.35))
        * max(height / 2 - 0.05 - style.handle.length / 2, 0)
        * 0.9
    )
    upright = rng.random() < 0.85 or style.handle.kind == "rail"
    handle = style.handle.at(side * (width - (0.035 if upright else 0.12)), z, height if upright else 0.2, upright)
    layout = np.array(
        [
            [size, (0, 0, 0), (0, 0, 0)],
            [(thickness, width, height), (-thickness / 2, width / 2, 0), (depth / 2, -width / 2, 0)],
        ]
    )
    articulation = CABINET.articulate(layout, np.array([opening(rng, float(rng.choice([2.0, 2.0, 3.0])), closed)]))
    parts = [[], _panel(style, width, height, side * width / 2, style.glass)]
    return Specimen(articulation.mirrored() if mirrored else articulation, parts, handle=handle, mirrored=mirrored)


def border(width: float, height: float, frame: float, back: float, front: float) -> Mesh:
    """Four strips round the inside of an upright rectangle, from x = `back` to `front`."""
    y, z = width / 2, height / 2
    stiles = [between((back, side * y, -z), (front, side * (y - frame), z)) for side in (-1, 1)]
    rails = [between((back, frame - y, side * z), (front, y - frame, side * (z - frame))) for side in (-1, 1)]
    return joined(stiles + rails)


def _panel(style: Style, width: float, height: float, middle: float, glass: Material | None) -> list[Surface]:
    thickness, frame = style.thickness, min(style.frame or 0.04 * bool(glass), 0.22 * min(width, height))
    if not frame:
        return [Surface(cuboid((thickness, width, height), (-thickness / 2, middle, 0)), style.front)]
    shaded = replace(style.front, texture=(style.front.texture * 0.8).astype(np.uint8))
    groove = min(frame / 2, 0.02) if style.raised else 0.004
    surfaces = [
        Surface(border(width, height, frame, -thickness, 0), style.front),
        Surface(cuboid((0.004, width - frame, height - frame), (-0.01, 0, 0)), glass or shaded),
    ]
    if not glass:
        field = (0.016 if style.raised else 0.005, width - 2 * (frame + groove), height - 2 * (frame + groove))
        surfaces.append(Surface(cuboid(field, (-0.009, 0, 0)), style.front))
    return placed(surfaces, rigid(None, (0, middle, 0)))
