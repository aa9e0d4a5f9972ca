"""Triangle meshes and the primitives from which shapes are generated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import apply, cross, facing, rigid


@dataclass(frozen=True, eq=False)
class Mesh:
    """`vertices` and `normals` (V, 3), texture coordinates `uv` (V, 2) with v down, and `faces` (F, 3)."""

    vertices: Array
    normals: Array
    uv: Array
    faces: Array

    def moved(self, transform: Array) -> Mesh:
        """The mesh under a rigid transform."""
        return Mesh(apply(transform, self.vertices), self.normals @ transform[:3, :3].T, self.uv, self.faces)


def _grid_faces(rows: int, columns: int) -> Array:
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (first + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)


def rounded_rectangle(depth: float, width: float, radius: float) -> tuple[Array, Array]:
    """A closed outline (N, 2) around the origin, `depth` along x, and its outward normals."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 5)) * np.pi / 2
    normals = np.stack([np.cos(angles), np.sin(angles)], -1)
    centres = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (np.array([depth, width]) / 2 - radius)
    ring = np.arange(21) % 20
    return (centres[:, None] + radius * normals).reshape(-1, 2)[ring], normals.reshape(-1, 2)[ring]


def plate(depth: float, width: float, radius: float = 0.0, z: float = 0.0) -> Mesh:
    """A level rounded rectangle. Its texture reads upright from above with x towards the viewer."""
    outline = rounded_rectangle(depth, width, radius)[0][:-1]
    vertices = np.c_[outline, np.full(len(outline), z)]
    fan = np.arange(1, len(outline) - 1)
    faces = np.stack([np.zeros_like(fan), fan, fan + 1], 1)
    return Mesh(vertices, np.tile((0.0, 0.0, 1.0), (len(outline), 1)), outline[:, ::-1] / (width, depth) + 0.5, faces)


def slab(size: ArrayLike, radius: float = 0.0, bevels: tuple[float, float] = (0.0, 0.0)) -> tuple[Mesh, Mesh, Mesh]:
    """The top, rim and bottom of a box around the origin, with rounded corners and top and bottom `bevels`."""
    depth, width, height = np.asarray(size, float)
    top, bottom = (min(bevel, height / 2, depth / 4, width / 4) for bevel in bevels)
    radius = min(max(radius, top, bottom), depth / 2, width / 2)
    outline, outward = rounded_rectangle(depth, width, radius)
    insets = np.array([top, 0, 0, bottom])[:, None, None]
    levels = np.array([height / 2, height / 2 - top, bottom - height / 2, -height / 2])
    lean = np.array([2.0 * (top > 0), 0, 0, -2.0 * (bottom > 0)])
    along = np.r_[0, np.linalg.norm(np.diff(outline, axis=0), axis=1).cumsum()]
    count = len(outline)
    rim = Mesh(
        np.c_[(outline - insets * outward).reshape(-1, 2), levels.repeat(count)],
        np.c_[np.tile(outward, (4, 1)), lean.repeat(count)],
        np.c_[np.tile(along / along[-1], 4), (0.5 - levels / height).repeat(count)],
        _grid_faces(4, count),
    )
    caps = [
        plate(depth - 2 * inset, width - 2 * inset, radius - inset, z)
        for inset, z in ((top, levels[0]), (bottom, levels[3]))
    ]
    return caps[0], rim, caps[1]


def lathe(radii: ArrayLike, heights: ArrayLike, sides: int = 14) -> Mesh:
    """The surface that a profile sweeps about z."""
    radius, height = np.asarray(radii, float)[:, None], np.asarray(heights, float)[:, None]
    turn = np.linspace(0, 1, sides + 1)
    cos, sin = np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)
    outward, upward = np.gradient(height, axis=0), -np.gradient(radius, axis=0)

    def table(*columns: Array) -> Array:
        return np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, len(columns))

    return Mesh(
        table(radius * cos, radius * sin, height),
        table(outward * cos, outward * sin, upward),
        table(turn, np.linspace(1, 0, len(radius))[:, None]),
        _grid_faces(len(radius), sides + 1),
    )


def capsule(start: Array, end: Array, start_radius: float, end_radius: float) -> Mesh:
    """A tapered rod with round ends."""
    arc = np.linspace(0, np.pi / 2, 4)
    length = np.linalg.norm(end - start)
    radii = np.r_[start_radius * np.sin(arc), end_radius * np.cos(arc)]
    heights = np.r_[-start_radius * np.cos(arc), length + end_radius * np.sin(arc)]
    return lathe(radii, heights, sides=10).moved(rigid(facing(end - start, (0.31, 0.57, 0.76)), start))


def _cube() -> Mesh:
    square = np.array([(0, 0), (1, 0), (0, 1), (1, 1.0)])
    # Each face's normal, and the directions in which its texture runs right and down.
    frames = np.eye(3)[[(0, 1, 2), (1, 0, 2), (2, 1, 0)], :] * np.array([(1, 1, -1), (1, 1, -1), (1, 1, 1)])[..., None]
    frames = np.concatenate([frames, frames * np.array([-1, 1, 1])[:, None]])
    vertices = np.c_[np.full(4, 0.5), square - 0.5] @ frames
    faces = _grid_faces(2, 2) + 4 * np.arange(6)[:, None, None]
    return Mesh(vertices.reshape(-1, 3), frames[:, 0].repeat(4, 0), np.tile(square, (6, 1)), faces.reshape(-1, 3))


_CUBE = _cube()


def cuboid(size: ArrayLike, centre: ArrayLike = (0.0, 0.0, 0.0)) -> Mesh:
    """A sharp box. Its texture reads upright on the face towards x."""
    return Mesh(_CUBE.vertices * np.asarray(size) + np.asarray(centre), _CUBE.normals, _CUBE.uv, _CUBE.faces)


def between(low: ArrayLike, high: ArrayLike) -> Mesh:
    """The `cuboid` with these opposite corners."""
    return cuboid(np.abs(np.subtract(high, low)), np.add(low, high) / 2)


def loft(grid: Array) -> Mesh:
    """The smooth surface through (rows, columns, 3) points."""
    rows, columns = grid.shape[:2]
    normals = cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1)).reshape(-1, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1)
    return Mesh(grid.reshape(-1, 3), normals, uv.reshape(-1, 2), _grid_faces(rows, columns))


def tube(path: Array, across: ArrayLike, along: ArrayLike, axis: ArrayLike = (0.0, 0.0, 1.0)) -> Mesh:
    """A rod on a `path` (N, 3) that never runs along `axis`. Its radii, `along` that axis and `across`, may vary."""
    sideways = cross(np.gradient(path, axis=0), np.asarray(axis, float))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True) + 1e-20
    turn = np.linspace(0, 2 * np.pi, 7)[:, None] + np.pi / 6
    wide, high = (np.reshape(radii, (-1, 1, 1)) for radii in (across, along))
    return loft(path[:, None] + wide * np.cos(turn) * sideways[:, None] + high * np.sin(turn) * np.asarray(axis))


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Several meshes as one."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
    )
