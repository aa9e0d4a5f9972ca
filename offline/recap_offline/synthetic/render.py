"""Rendering textured surfaces with soft shadows, highlights and reflections, with depth and labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from recap_offline.synthetic.mesh import Mesh, joined
from recap_offline.synthetic.raster import rasterise, shade
from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, facing, invert, rigid


@dataclass(frozen=True, eq=False)
class Material:
    """A texture and how it takes light. `glow` is the share that shines by itself; `mirror` reflects the room."""

    texture: Image
    gloss: float = 0.0
    shininess: float = 10.0
    mirror: float = 0.0
    glow: float = 0.0


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh with its material, and the label that its pixels get."""

    mesh: Mesh
    material: Material
    label: int = 0


@dataclass(frozen=True, eq=False)
class Light:
    """A lamp in the world's frame. Its `ambient` share casts no shadow; `softness` blurs the rest's."""

    position: Array
    colour: Array
    ambient: float
    softness: float


@dataclass(frozen=True, eq=False)
class Rendering:
    """An RGB image with each pixel's depth and label, both zero where nothing was drawn."""

    image: Image
    depth: Array
    labels: Array


def placed(surfaces: Iterable[Surface], transform: Array, label: int | None = None) -> list[Surface]:
    """The surfaces under a rigid transform, with a new label if one is given."""
    return [
        Surface(surface.mesh.moved(transform), surface.material, surface.label if label is None else label)
        for surface in surfaces
    ]


def look_at(position: Array, target: Array) -> Array:
    """`world_from_camera` of an upright camera, in a world whose z is up."""
    return rigid(facing(target - position, (1e-6, 0.0, -1.0)), position)


def render(
    surfaces: Sequence[Surface],
    lights: Sequence[Light],
    camera: Camera,
    world_from_camera: Array,
    backdrop: Image,
    shadow_reach: float = 0.5,
    focus: ArrayLike = (0.0, 0.0, 0.0),
) -> Rendering:
    """Draw surfaces over a backdrop through a pinhole camera. Shadows fall within `shadow_reach` of the `focus`."""
    camera_from_world = invert(world_from_camera)
    whole = joined([surface.mesh for surface in surfaces]).moved(camera_from_world)
    vertices, faces, attributes = whole.vertices, whole.faces, np.c_[whole.vertices, whole.normals, whole.uv]
    owners = np.repeat(np.arange(len(surfaces)), [len(surface.mesh.faces) for surface in surfaces])
    nearest, depth, weights = rasterise(vertices @ camera.matrix.T, faces, camera.width, camera.height)

    side = max(camera.width, camera.height) * 2 // 3
    projections = np.stack([_light_projection(x, side, shadow_reach, focus) @ world_from_camera for x in lights])
    shadows = np.stack([rasterise(apply(matrix, vertices), faces, side, side)[1] for matrix in projections])
    lamps = np.array([[*apply(camera_from_world, x.position), *x.colour, x.ambient, x.softness] for x in lights])
    lamps = np.c_[lamps, shadow_reach * (0.008 + 0.01 * lamps[:, -1])]
    materials, texels = _material_table([surface.material for surface in surfaces])
    image = cv2.resize(backdrop, (camera.width, camera.height))
    surroundings = cv2.GaussianBlur(image, (5, 5), 0)
    shade(
        image, nearest, weights, faces, attributes, owners, materials, texels, lamps, projections, shadows, surroundings
    )
    labels = np.r_[np.array([surface.label for surface in surfaces])[owners], 0]
    return Rendering(np.asarray(image), np.where(nearest < 0, 0, depth), labels[nearest])


def _light_projection(light: Light, side: int, reach: float, focus: ArrayLike) -> Array:
    lens = Camera.from_fov(side, side, 2 * np.arctan(reach / np.linalg.norm(light.position - focus)))
    return lens.matrix @ invert(look_at(light.position, np.asarray(focus, float)))[:3]


def _material_table(materials: Sequence[Material]) -> tuple[Array, Array]:
    textures = {id(material.texture): material.texture.reshape(-1, 3) for material in materials}
    starts = dict(zip(textures, np.cumsum([0, *map(len, textures.values())]), strict=False))
    rows = [(starts[id(m.texture)], *m.texture.shape[1::-1], m.glow, m.gloss, m.shininess, m.mirror) for m in materials]
    return np.array(rows, float), np.concatenate(list(textures.values()))
