"""A category and its generator from one URDF: always that shape, in its own colours and in any others."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.props import assembly, clutter
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_finish, any_texture, flat, grey, metal
from recap_offline.synthetic.urdf_object import UrdfObject
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import cross, rigid
from recap_ros.objects.category import Category, JointSpec

MAX_JOINTS = 6
SIZES = (0.02, 5.0)
"""The least and most metres that the base's longest side may have."""

_LEAST_TURN, _LEAST_SLIDE = np.radians(10), 0.05
_SIZE_SPREAD = 0.03
_AT_A_LIMIT = 0.06
_OWN_COLOURS = 0.4
_VIEWS = Views(front=0.25, elevations=(0.0, 30.0, 72.0), overhead=0.1)


def identifier(text: str, fallback: str) -> str:
    """A name that topics and frames can hold: `Top-Lid` and `topLid` become `top_lid`."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", plain).lower())
    return "_".join(words if words and words[0][0].isalpha() else [fallback, *words])


def urdf_category(name: str, item: UrdfObject) -> Category:
    """The category whose parts and joints are the URDF's, and whose width is the longest side of its base."""
    moving, articulation = item.source.parts, item.closed.articulation
    size = articulation.layout[0, SIZE]
    if not SIZES[0] <= size.max() <= SIZES[1]:
        raise RecapError(
            f"the base is {size.max():.3g} m long, outside {SIZES[0]} to {SIZES[1]} m; "
            "check the meshes' scale, or if the whole URDF is in millimetres, add --unit 0.001"
        )
    if len(moving) > MAX_JOINTS:
        raise RecapError(f"{len(moving)} joints move, over the limit of {MAX_JOINTS}; choose some with --moving")
    parts = _distinct(["base", *(identifier(part.name, "part") for part in moving)])
    names = _distinct([identifier(part.joint, "joint") for part in moving])
    joints = []
    for index, (part, (low, high)) in enumerate(zip(moving, item.limits.tolist(), strict=True)):
        if high - low < (_LEAST_TURN if part.type == "revolute" else _LEAST_SLIDE * size.max()):
            raise RecapError(f"'{part.joint}' moves too little to be seen; widen its limits, or drop it with --moving")
        axis = tuple((articulation.axes[index].round(9) + 0.0).tolist())
        joints.append(JointSpec(names[index], part.type, parts[index + 1], axis, (low, high), (low + high) / 2))
    width = float(size.max())
    return Category(name, tuple(parts), tuple(joints), width, spread=_SIZE_SPREAD, width_axis=int(size.argmax()))


def urdf_generator(category: Category, item: UrdfObject) -> ShapeGenerator:
    """The object at any opening and in any finish, among things of no category and of the shipped ones."""
    wrapped = [[_wrapped(surface, category.width) for surface in part] for part in item.closed.parts]
    return ShapeGenerator(category, partial(_specimen, item, wrapped), partial(_lookalike, category.width), _VIEWS)


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_2"
        distinct.append(name)
    return distinct


def _wrapped(surface: Surface, width: float) -> Surface:
    """The surface with texture coordinates of its own, projected onto each face along the axis that it faces."""
    corners = surface.mesh.vertices[surface.mesh.faces]
    facing = np.abs(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).argmax(1)
    across: Array = (facing[:, None, None] + [1, 2]) % 3
    uv = np.take_along_axis(corners - corners.mean((0, 1)), across, 2) / width + 0.5
    return replace(surface, mesh=replace(surface.mesh, uv=uv.reshape(-1, 2)))


def _specimen(item: UrdfObject, wrapped: list[list[Surface]], rng: Generator, photos: PhotoPool) -> Specimen:
    low, high = item.limits.T
    specimen = item.specimen(low + rng.uniform(-_AT_A_LIMIT, 1 + _AT_A_LIMIT / 2, len(low)).clip(0, 1) * (high - low))
    own, by_part = rng.random() < _OWN_COLOURS, rng.random() < 0.4
    # Surfaces that share a colour in the URDF go on sharing one.
    materials: dict[tuple[int, bytes], Material] = {}
    parts = []
    for index, (originals, repaintable) in enumerate(zip(specimen.parts, wrapped, strict=True)):
        surfaces = []
        for surface in originals if own else repaintable:
            texture = surface.material.texture
            key = index * by_part, texture.tobytes() if own else texture[0, 0].tobytes()
            if key not in materials:
                materials[key] = any_finish(rng, texture) if own else _any_material(rng, photos)
            surfaces.append(replace(surface, material=materials[key]))
        parts.append(surfaces)
    floor = specimen.articulation.corners()[:, 2].min()
    return replace(specimen, parts=parts, rest=rigid(None, (0, 0, 0.001 - floor)))


def _any_material(rng: Generator, photos: PhotoPool) -> Material:
    kind = rng.random()
    if kind < 0.15:
        return metal(rng)
    plain = flat(any_colour(rng) if kind < 0.5 else grey(rng, 10, 250))
    return any_finish(rng, plain if kind < 0.75 else any_texture(rng, photos))


def _lookalike(width: float, rng: Generator, photos: PhotoPool) -> list[Surface]:
    kind = rng.random()
    if kind < 0.4:
        return (clutter if kind < 0.2 else assembly)(rng, photos)
    # Furniture would bury a small object that it stands beside.
    peers = [x for x in GENERATORS.values() if not x.category.recessed or x.category.width < 2 * width]
    generator = peers[rng.integers(len(peers))]
    if kind < 0.65:
        return generator.lookalike(rng, photos)
    other = generator.specimen(rng, photos)
    return placed(other.surfaces(other.resting), np.eye(4), label=0)
