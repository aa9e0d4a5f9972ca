"""The renderer's compiled inner loops. They need no display, driver or system library."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from recap_ros.arrays import Array

_NEAR = 0.01
_SHADOW_TAPS = np.array([(0.9, 0.2), (-0.2, 0.9), (-0.9, -0.2), (0.2, -0.9), (0.3, 0.3), (-0.3, -0.3)])


@njit(cache=True, fastmath=True)
def rasterise(projected: Array, faces: Array, width: int, height: int) -> tuple[Array, Array, Array]:
    """Draw triangles whose vertices (V, 3) are homogeneous pixels (u z, v z, z).

    Returns per pixel the nearest face (-1 for none), its depth, and the weights (2,) of its last two vertices.
    """
    nearest = np.full((height, width), -1, np.int32)
    depth = np.full((height, width), 1e9, np.float32)
    weights = np.zeros((height, width, 2), np.float32)
    for face in range(len(faces)):
        a, b, c = projected[faces[face, 0]], projected[faces[face, 1]], projected[faces[face, 2]]
        if max(a[2], b[2], c[2]) < _NEAR:
            continue
        left, top, right, bottom = 0, 0, width - 1, height - 1
        if min(a[2], b[2], c[2]) > _NEAR:
            left = max(math.ceil(min(a[0] / a[2], b[0] / b[2], c[0] / c[2])), left)
            right = min(math.floor(max(a[0] / a[2], b[0] / b[2], c[0] / c[2])), right)
            top = max(math.ceil(min(a[1] / a[2], b[1] / b[2], c[1] / c[2])), top)
            bottom = min(math.floor(max(a[1] / a[2], b[1] / b[2], c[1] / c[2])), bottom)
        edges = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * edges[0][0] + a[1] * edges[0][1] + a[2] * edges[0][2]
        if abs(volume) < 1e-12 or left > right:
            continue
        for y in range(top, bottom + 1):
            first, last = float(left), float(right)
            for edge in edges:
                slope, offset = edge[0] / volume, (edge[1] * y + edge[2]) / volume
                if abs(slope) < 1e-14:
                    last = last if offset >= 0 else -1.0
                elif slope > 0:
                    first = max(first, -offset / slope - 1e-6)
                else:
                    last = min(last, -offset / slope + 1e-6)
            if first > last:
                continue
            for x in range(math.ceil(first), math.floor(last) + 1):
                second = edges[1][0] * x + edges[1][1] * y + edges[1][2]
                third = edges[2][0] * x + edges[2][1] * y + edges[2][2]
                total = edges[0][0] * x + edges[0][1] * y + edges[0][2] + second + third
                if total != 0 and _NEAR < volume / total < depth[y, x]:
                    nearest[y, x], depth[y, x] = face, volume / total
                    weights[y, x, 0], weights[y, x, 1] = second / total, third / total
    return nearest, depth, weights


@njit(cache=True, inline="always")
def _cross(a: Array, b: Array) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True, fastmath=True)
def shade(
    image: Array,
    nearest: Array,
    weights: Array,
    faces: Array,
    attributes: Array,
    face_materials: Array,
    materials: Array,
    texels: Array,
    lights: Array,
    light_cameras: Array,
    shadows: Array,
    surroundings: Array,
) -> None:
    """Light the drawn pixels of `image` in place, in the camera's frame.

    attributes: (V, 8) position, normal and uv.
    materials: (M, 7) first texel, texture width and height, glow, gloss, shininess and mirror.
    lights: (L, 9) position, colour, ambient share, shadow softness in pixels of its depth map, and `_lit`'s lift.
    light_cameras: (L, 3, 4) projections into the lights' depth maps, `shadows`.
    """
    at = np.empty(8)
    light = np.empty(3)
    shine = np.empty(3)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            face = nearest[y, x]
            if face < 0:
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            wb, wc = weights[y, x, 0], weights[y, x, 1]
            for i in range(8):
                at[i] = (1 - wb - wc) * attributes[a, i] + wb * attributes[b, i] + wc * attributes[c, i]
            vx, vy, vz = _unit(-at[0], -at[1], -at[2])
            nx, ny, nz = _unit(at[3], at[4], at[5])
            towards = nx * vx + ny * vy + nz * vz
            if towards < 0:
                nx, ny, nz, towards = -nx, -ny, -nz, -towards
            rx, ry, rz = 2 * towards * nx - vx, 2 * towards * ny - vy, 2 * towards * nz - vz
            m = face_materials[face]
            row = int((0.5 + 0.49 * ry) * surroundings.shape[0])
            column = int((0.5 + 0.49 * rx) * surroundings.shape[1])
            mirror = materials[m, 6] * (1 + 3 * (1 - towards) ** 4)
            for i in range(3):
                light[i] = 0.0
                shine[i] = mirror * surroundings[row, column, i]
            for k in range(len(lights)):
                lx, ly, lz = _unit(lights[k, 0] - at[0], lights[k, 1] - at[1], lights[k, 2] - at[2])
                slant = nx * lx + ny * ly + nz * lz
                lit = _lit(at, nx, ny, nz, light_cameras, shadows, k, lights, x + 2 * y) if slant > 0 else 0.0
                diffuse = lights[k, 6] * (0.8 + 0.2 * slant) + (1 - lights[k, 6]) * lit * slant
                off_peak = 1 - (rx * lx + ry * ly + rz * lz)
                highlight = 255 * lit * materials[m, 4] / (1 + materials[m, 5] * off_peak) ** 2
                for i in range(3):
                    light[i] += lights[k, 3 + i] * diffuse
                    shine[i] += lights[k, 3 + i] * highlight
            width, height = int(materials[m, 1]), int(materials[m, 2])
            u = min(max(at[6] * width - 0.5, 0.0), width - 1.0)
            v = min(max(at[7] * height - 0.5, 0.0), height - 1.0)
            texel = int(materials[m, 0]) + int(v) * width + int(u)
            right, below = int(u < width - 1), width * int(v < height - 1)
            u, v = u - int(u), v - int(v)
            for i in range(3):
                upper = (1 - u) * texels[texel, i] + u * texels[texel + right, i]
                lower = (1 - u) * texels[texel + below, i] + u * texels[texel + below + right, i]
                brightness = materials[m, 3] + (1 - materials[m, 3]) * math.sqrt(light[i])
                image[y, x, i] = min(((1 - v) * upper + v * lower) * brightness + shine[i], 255.0)


@njit(cache=True, fastmath=True, inline="always")
def _unit(x: float, y: float, z: float) -> tuple[float, float, float]:
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-30)
    return x * scale, y * scale, z * scale


@njit(cache=True, fastmath=True, inline="always")
def _lit(
    at: Array, nx: float, ny: float, nz: float, cameras: Array, shadows: Array, k: int, lights: Array, dither: int
) -> float:
    """The share of light `k` that reaches a point, which is lifted off its surface so as not to shade itself."""
    softness, lift = lights[k, 7], lights[k, 8]
    px, py, pz = at[0] + lift * nx, at[1] + lift * ny, at[2] + lift * nz
    z = cameras[k, 2, 0] * px + cameras[k, 2, 1] * py + cameras[k, 2, 2] * pz + cameras[k, 2, 3]
    if z < _NEAR:
        return 1.0
    u = (cameras[k, 0, 0] * px + cameras[k, 0, 1] * py + cameras[k, 0, 2] * pz + cameras[k, 0, 3]) / z + 0.5
    v = (cameras[k, 1, 0] * px + cameras[k, 1, 1] * py + cameras[k, 1, 2] * pz + cameras[k, 1, 3]) / z + 0.5
    reach = softness * (0.55 + 0.15 * (dither % 4))
    lit = 0
    for tap in range(len(_SHADOW_TAPS)):
        column, row = u + reach * _SHADOW_TAPS[tap, 0], v + reach * _SHADOW_TAPS[tap, 1]
        inside = 0 <= row < shadows.shape[1] and 0 <= column < shadows.shape[2]
        lit += not inside or shadows[k, int(row), int(column)] > z
    return lit / len(_SHADOW_TAPS)
