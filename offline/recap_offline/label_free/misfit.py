"""How badly boxes explain a mask and a depth map, as compiled inner loops.

A box is its `rotation` (3, 3) and `centre` (3,) in the lens's frame, and its `half` sizes. A step of one box has nine
entries: a turn about its own axes, a shift along them, and the logarithms of its sizes.
"""

from __future__ import annotations

import itertools
import math

import numpy as np
from numba import njit

from recap_ros.arrays import Array

Triple = tuple[float, float, float]

_THIRDS = (-1.0, -1 / 3, 1 / 3, 1.0)
_ON_EDGES = np.array([point for point in itertools.product(_THIRDS, repeat=3) if sum(abs(x) == 1 for x in point) > 1])
_STEEPEST = 0.25
"""The cosine past which a face's depth is taken to change no faster."""
_MISSED = math.log(3.0)
"""The cost of a depth where there is no box."""
_NEAREST = 0.1


@njit(cache=True, fastmath=True)
def normal_equations(
    views: Array,
    rotations: Array,
    centres: Array,
    halves: Array,
    outlines: Array,
    surfaces: Array,
    outside: Array,
    reaches: Array,
    outline_sigma: float,
    depth_sigma: float,
) -> tuple[Array, Array, Array]:
    """The cost (B,) of B sets of K boxes, each in one of the `views`, with each box's gradient and Gauss-Newton matrix.

    The cost is the sum of three means of Cauchy losses: from the mask's outline to the boxes', from the boxes' edges
    to the mask, and between the two depths. `Evidence` describes the arrays.
    """
    count, parts = centres.shape[:2]
    costs, gradients, matrices = np.zeros(count), np.zeros((count, parts, 9)), np.zeros((count, parts, 9, 9))
    row, cells = np.empty(9), outside.shape[1]
    for index, view in enumerate(views):
        turn, centre, half = rotations[index], centres[index], halves[index]
        gradient, matrix = gradients[index], matrices[index]
        for x, y in outlines[view]:
            part, gap, point, normal = _nearest_edge(turn, centre, half, x, y)
            cost, weight = _cauchy(gap, outline_sigma, outlines.shape[1])
            costs[index] += cost
            _add(gradient[part], matrix[part], row, point, normal, -1.0, gap, weight)
        for x, y, depth in surfaces[view]:
            part, hit, point, normal, cosine = _first_hit(turn, centre, half, x, y)
            if part < 0:
                costs[index] += _MISSED / surfaces.shape[1]
                continue
            cost, weight = _cauchy(hit - depth, depth_sigma, surfaces.shape[1])
            costs[index] += cost
            _add(gradient[part], matrix[part], row, point, normal, -1 / max(cosine, _STEEPEST), hit - depth, weight)
        zoom = cells / 2 / reaches[view]
        for part in range(parts):
            for corner in _ON_EDGES:
                point = (corner[0] * half[part, 0], corner[1] * half[part, 1], corner[2] * half[part, 2])
                x, y, z = _in_lens(turn[part], centre[part], point)
                z = max(z, _NEAREST)
                spill, right, down = _lookup(outside[view], x / z * zoom + cells / 2, y / z * zoom + cells / 2)
                if spill > 0:
                    cost, weight = _cauchy(spill * z / zoom, outline_sigma, len(_ON_EDGES) * parts)
                    costs[index] += cost
                    normal = _in_box(turn[part], right, down, -(right * x + down * y) / z)
                    _add(gradient[part], matrix[part], row, point, normal, 1.0, spill * z / zoom, weight)
    return costs, gradients, matrices


@njit(cache=True, fastmath=True)
def cast(rotations: Array, centres: Array, halves: Array, rays: Array) -> tuple[Array, Array, Array, Array]:
    """Where rays (B, P, 2), given at depth 1, meet B sets of boxes, or else pass nearest to them.

    Returns the part and the depth (B, P), the box coordinates, and the face's normal, which is zero for a miss.
    """
    shape = rays.shape[:2]
    parts, depths = np.zeros(shape, np.int64), np.zeros(shape)
    coordinates, normals = np.zeros((*shape, 3)), np.zeros((*shape, 3))
    for index in range(shape[0]):
        turn, centre, half = rotations[index], centres[index], halves[index]
        for ray in range(shape[1]):
            x, y = rays[index, ray, 0], rays[index, ray, 1]
            part, _, point, normal, _ = _first_hit(turn, centre, half, x, y)
            if part < 0:
                part, _, point, _ = _nearest_edge(turn, centre, half, x, y)
            parts[index, ray], depths[index, ray] = part, _in_lens(turn[part], centre[part], point)[2]
            for axis in range(3):
                coordinates[index, ray, axis] = point[axis] / half[part, axis] / 2
                normals[index, ray, axis] = normal[axis]
    return parts, depths, coordinates, normals


@njit(cache=True, fastmath=True)
def _first_hit(turn: Array, centre: Array, half: Array, x: float, y: float) -> tuple[int, float, Triple, Triple, float]:
    """The first box on a ray (-1 for none), the depth, the point and normal in its frame, and the ray's cosine."""
    first, depth, point, normal, cosine = -1, 1e9, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 1.0
    for part in range(len(half)):
        ray = _in_box(turn[part], x, y, 1.0)
        middle = _in_box(turn[part], centre[part, 0], centre[part, 1], centre[part, 2])
        enters, leaves, face = -1e9, 1e9, 0
        for axis in range(3):
            slowness = 1 / (ray[axis] if abs(ray[axis]) > 1e-6 else 1e-6)
            at, span = middle[axis] * slowness, half[part, axis] * abs(slowness)
            if at - span > enters:
                enters, face = at - span, axis
            leaves = min(leaves, at + span)
        if enters < leaves and enters < depth:
            first, depth, cosine, sign = part, enters, abs(ray[face]), -math.copysign(1.0, ray[face])
            point = (enters * ray[0] - middle[0], enters * ray[1] - middle[1], enters * ray[2] - middle[2])
            normal = (sign * (face == 0), sign * (face == 1), sign * (face == 2))
    return first, depth, point, normal, cosine


@njit(cache=True, fastmath=True)
def _nearest_edge(turn: Array, centre: Array, half: Array, x: float, y: float) -> tuple[int, float, Triple, Triple]:
    """The box that a ray passes nearest to, the gap (negative within its outline), the edge's point and its normal."""
    nearest, least, point, normal = 0, 1e9, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for part in range(len(half)):
        ray = _in_box(turn[part], x, y, 1.0)
        middle = _in_box(turn[part], centre[part, 0], centre[part, 1], centre[part, 2])
        gap, along, first, second = -1e9, 0, 0.0, 0.0
        for axis in range(3):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            length = math.sqrt(ray[a] ** 2 + ray[b] ** 2) + 1e-9
            beside = middle[b] * ray[a] - middle[a] * ray[b]
            apart = (abs(beside) - half[part, a] * abs(ray[b]) - half[part, b] * abs(ray[a])) / length
            if apart > gap:
                sign = math.copysign(1 / length, beside)
                gap, along, first, second = apart, axis, sign * ray[b], -sign * ray[a]
        if gap < least:
            a, b = (along + 1) % 3, (along + 2) % 3
            at_a, at_b = math.copysign(half[part, a], first), math.copysign(half[part, b], second)
            depth = ((at_a + middle[a]) * ray[a] + (at_b + middle[b]) * ray[b]) / (ray[a] ** 2 + ray[b] ** 2 + 1e-9)
            at = min(max(depth * ray[along] - middle[along], -half[part, along]), half[part, along])
            nearest, least = part, gap
            point, normal = _rolled(at, at_a, at_b, along), _rolled(0.0, first, second, along)
    return nearest, least, point, normal


@njit(cache=True, fastmath=True)
def _lookup(distances: Array, x: float, y: float) -> Triple:
    """A distance map's value and slopes at a place, in cells from its corner. Past its border it keeps growing."""
    last = len(distances) - 1.001
    within_x, within_y = min(max(x - 0.5, 0.0), last), min(max(y - 0.5, 0.0), last)
    column, row = int(within_x), int(within_y)
    right, down = within_x - column, within_y - row
    top_slope = distances[row, column + 1] - distances[row, column]
    bottom_slope = distances[row + 1, column + 1] - distances[row + 1, column]
    top, bottom = distances[row, column] + right * top_slope, distances[row + 1, column] + right * bottom_slope
    value, slope_x, slope_y = top + down * (bottom - top), top_slope + down * (bottom_slope - top_slope), bottom - top
    if value > 0:
        value += abs(x - 0.5 - within_x) + abs(y - 0.5 - within_y)
    return value, slope_x, slope_y


@njit(cache=True, fastmath=True)
def _add(
    gradient: Array, matrix: Array, row: Array, point: Triple, normal: Triple, slope: float, miss: float, weight: float
) -> None:
    """Add a residual that grows by `slope` as a point of the box moves along `normal`."""
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        row[axis] = point[a] * normal[b] - point[b] * normal[a]
        row[3 + axis], row[6 + axis] = normal[axis], normal[axis] * point[axis]
    for first in range(9):
        weighted = weight * slope * row[first]
        gradient[first] += weighted * miss
        for second in range(9):
            matrix[first, second] += weighted * slope * row[second]


@njit(cache=True, fastmath=True)
def _cauchy(miss: float, sigma: float, count: int) -> tuple[float, float]:
    """One of `count` residuals' share of the mean loss, and its weight in the normal equations."""
    return math.log(1 + (miss / sigma) ** 2) / count, 2 / (sigma**2 + miss**2) / count


@njit(cache=True, fastmath=True)
def _in_box(turn: Array, x: float, y: float, z: float) -> Triple:
    return (
        turn[0, 0] * x + turn[1, 0] * y + turn[2, 0] * z,
        turn[0, 1] * x + turn[1, 1] * y + turn[2, 1] * z,
        turn[0, 2] * x + turn[1, 2] * y + turn[2, 2] * z,
    )


@njit(cache=True, fastmath=True)
def _in_lens(turn: Array, centre: Array, point: Triple) -> Triple:
    x, y, z = _in_box(turn.T, *point)
    return x + centre[0], y + centre[1], z + centre[2]


@njit(cache=True, fastmath=True)
def _rolled(x: float, y: float, z: float, by: int) -> Triple:
    return (x, y, z) if by == 0 else (z, x, y) if by == 1 else (y, z, x)
