"""Mesh files and primitives as the renderer's surfaces."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import trimesh

from recap_offline.synthetic.mesh import Mesh
from recap_offline.synthetic.render import Material, Surface
from recap_offline.synthetic.textures import flat
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError

MESH_SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".glb", ".gltf")
MAX_MESH_BYTES = 200 * 2**20

_SMOOTH = np.cos(np.radians(25))
"""A corner is shaded round where its vertex's normal is this near to its face's."""
_LIFT = 1e-4
"""Exporters give a wall's two sides a face each, in one place. Each is lifted by this share of the mesh's size."""
_TEXTURE_SIDE = 512
_MOST_REPEATS = 16
_GLOSS, _SHININESS = 0.1, 20.0
_DETAILED_FACES = 30_000
_FINEST_DETAIL = 1 / 200
"""A mesh of more faces than `_DETAILED_FACES` loses what is smaller than this share of it."""


def read_mesh(path: Path) -> list[trimesh.Trimesh]:
    """The pieces of a mesh file in its own frame. As in RViz, COLLADA's unit counts and its up axis does not."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise RecapError(f"{path} is not one of {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise RecapError(f"{path} is over the limit of {MAX_MESH_BYTES // 2**20} MB; simplify it")
    try:
        # Textures often lie beside the meshes' folder, which trimesh's default resolver does not leave.
        scene = trimesh.load_scene(path, resolver=_Files(str(path)), process=False)
        pieces = [piece for piece in scene.dump() if isinstance(piece, trimesh.Trimesh) and len(piece.faces)]
        if path.suffix.lower() == ".dae":
            pieces = [piece.convert_units("meters") for piece in pieces]
    except Exception as error:
        raise RecapError(f"cannot read the mesh {path}: {error}") from error
    if not pieces or not all(np.isfinite(piece.vertices).all() for piece in pieces):
        raise RecapError(f"the mesh {path} is empty or damaged")
    return pieces


class _Files(trimesh.resolvers.FilePathResolver):
    def get(self, name: str) -> bytes:
        return (Path(self.parent) / name.strip().replace("\\", "/")).read_bytes()


def as_surface(piece: trimesh.Trimesh, transform: Array, paint: Image) -> Surface:
    """A piece under any affine `transform`, with its own colours, or with `paint` if it has none."""
    texture, uv = _colours(piece, paint)
    vertices, faces = trimesh.transform_points(piece.vertices, transform), np.asarray(piece.faces)
    if len(faces) > _DETAILED_FACES:
        vertices, faces, uv = _coarsened(vertices, faces, uv)
    shape = trimesh.Trimesh(vertices, faces, process=False)
    shape.merge_vertices()
    level, round_ = shape.face_normals[:, None], shape.vertex_normals[shape.faces]
    normals = np.where((level * round_).sum(-1, keepdims=True) > _SMOOTH, round_, level)
    lift = _LIFT * np.ptp(vertices, axis=0).max() * np.sign(np.linalg.det(transform))
    corners = (vertices[faces] + lift * level).reshape(-1, 3)
    mesh = Mesh(corners, normals.reshape(-1, 3), uv.reshape(-1, 2), np.arange(faces.size).reshape(-1, 3))
    return Surface(mesh, Material(texture, _GLOSS, _SHININESS))


def scaled(surfaces: list[Surface], factor: float) -> list[Surface]:
    """The surfaces, enlarged about the origin."""
    return [replace(x, mesh=replace(x.mesh, vertices=x.mesh.vertices * factor)) for x in surfaces]


def shrunk(image: Image) -> Image:
    """An image at no more than a texture's size."""
    size = np.minimum(image.shape[1::-1], _TEXTURE_SIDE).tolist()
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _coarsened(vertices: Array, faces: Array, uv: Array) -> tuple[Array, Array, Array]:
    """Vertex clustering: one vertex for each cell of a grid, and the faces that still have three."""
    cells = np.round(vertices / (np.ptp(vertices, axis=0).max() * _FINEST_DETAIL))
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    faces = cell.ravel()[faces]
    kept = (faces != np.roll(faces, 1, 1)).all(1)
    return vertices[first], faces[kept], uv[kept]


def _colours(piece: trimesh.Trimesh, paint: Image) -> tuple[Image, Array]:
    """A texture, and each face's (F, 3, 2) corners in it."""
    visual, nowhere = piece.visual, np.zeros((len(piece.faces), 3, 2))
    if isinstance(visual, trimesh.visual.TextureVisuals):
        pbr = isinstance(visual.material, trimesh.visual.material.PBRMaterial)
        picture = visual.material.baseColorTexture if pbr else visual.material.image
        # Where an OBJ file has coordinates but no material, trimesh makes up a picture of 2x2 pixels.
        if picture is not None and visual.uv is not None and min(picture.size) > 2:
            return _tiled(np.array(picture.convert("RGB")), (visual.uv * (1, -1))[piece.faces])
        colour = visual.material.main_color
        return (paint if np.array_equal(colour, trimesh.visual.DEFAULT_COLOR) else flat(colour[:3])), nowhere
    if visual is None or not visual.defined:
        return paint, nowhere
    palette, index = np.unique(visual.face_colors[:, :3], axis=0, return_inverse=True)
    return np.ascontiguousarray(palette[None]), nowhere + (index.reshape(-1, 1, 1) + 0.5) / len(palette)


def _tiled(picture: Image, uv: Array) -> tuple[Image, Array]:
    """The renderer does not repeat a texture, so it gets as many copies as the widest face needs."""
    uv = np.nan_to_num(uv)
    uv = uv - np.floor(uv.min(1, keepdims=True) + 1e-4)
    repeats = np.ceil(uv.max((0, 1)) - 1e-3).clip(1)
    columns, rows = repeats.clip(max=_MOST_REPEATS).astype(int)
    return shrunk(np.tile(shrunk(picture), (rows, columns, 1))), uv / repeats
