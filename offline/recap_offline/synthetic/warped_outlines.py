"""Outlines under seeded bends and warps, whose true correspondences are therefore known."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.distance import pdist

from recap_offline.shape_flow.shapes import Curve, Shape
from recap_ros.arrays import Array

Warp = Callable[[Array], Array]
"""A map of pixels (N, 2)."""

BEND = np.radians(45)
"""The largest bend either way."""
WOBBLE = 0.025
"""The smooth warp's standard deviation along each axis, in sizes."""
NOISE = 0.002
"""The standard deviation of a drawn point, in sizes."""

_BEND_WIDTH = 0.15
_WOBBLE_LENGTH = 0.3
_WAVES = 16
_ARM = (
    0,
    4 + 9j,
    25 + 10j,
    45 + 7j,
    60 + 8j,
    80 + 4j,
    88 + 9j,
    100 + 3j,
    98 - 4j,
    82 - 4j,
    60 - 7j,
    46 - 6j,
    25 - 10j,
    5 - 9j,
)


def size_of(points: Array) -> float:
    """A shape's size: the largest distance between its points (N, 2)."""
    return float(pdist(points).max())


def ends_of(outline: Array) -> Array:
    """The (2, 2) points of an outline that lie farthest apart."""
    distances = np.linalg.norm(outline[:, None] - outline, axis=-1)
    return outline[list(np.unravel_index(distances.argmax(), distances.shape))]


def random_warp(outline: Array, rng: np.random.Generator) -> Warp:
    """A bend near the middle of an outline, then a smooth random warp, then any rotation, scale and shift."""
    first, last = ends_of(outline) @ (1, 1j)
    centre, axis = (outline @ (1, 1j)).mean(), last - first
    angle, joint = rng.uniform(-BEND, BEND), rng.uniform(-0.1, 0.1)
    # A sharper bend would fold a wide shape on its inner side.
    width = max(_BEND_WIDTH, np.abs(((outline @ (1, 1j) - centre) / axis).imag).max())
    waves, phases = rng.normal(size=(2, _WAVES)) / _WOBBLE_LENGTH, rng.uniform(0, 2 * np.pi, _WAVES)
    amounts = rng.normal(size=(_WAVES, 2)) @ (1, 1j) * WOBBLE * (2 / _WAVES) ** 0.5
    factor, shift = axis * np.exp(rng.normal(0, 0.2) + 1j * rng.uniform(-np.pi, np.pi)), rng.normal(0, 50, 2)

    def warp(pixels: Array) -> Array:
        z = (pixels @ (1, 1j) - centre) / axis - joint
        z = z * np.exp(0.5j * angle * np.tanh(z.real / width))
        z = (z + np.cos(np.c_[z.real, z.imag] @ waves + phases) @ amounts) * factor
        return np.c_[z.real, z.imag] + shift

    return warp


def drawn(outline: Array, count: int, rng: np.random.Generator) -> Array:
    """A closed outline as somebody might draw it: `count` uneven, unsteady points, from anywhere and either way."""
    ring = np.append(outline, outline[:1], 0) @ (1, 1j)
    arc = np.append(0, np.abs(np.diff(ring)).cumsum())
    stations = ((np.arange(count) + rng.uniform(-0.3, 0.3, count)) / count + rng.random()) % 1
    points = np.interp(stations * arc[-1], arc, ring)[:: rng.choice((-1, 1))]
    return np.c_[points.real, points.imag] + rng.normal(0, NOISE * size_of(ends_of(outline)), (count, 2))


def arm_outline(rng: np.random.Generator) -> Array:
    """A straight arm with a hand, (120, 2), of random build."""
    knots = np.array(_ARM) + rng.normal(size=(len(_ARM), 2)) @ (1, 0.7j)
    spline = CubicSpline(np.arange(len(knots) + 1), np.append(knots, knots[0]), bc_type="periodic")
    ring = spline(np.linspace(0, len(knots), 120, endpoint=False))
    return np.c_[ring.real, ring.imag * rng.uniform(0.8, 1.3)]


def arm_shapes(count: int, rng: np.random.Generator) -> list[Shape]:
    """Arms of all builds, bent and drawn at random, without labelled ends."""
    arms = (arm_outline(rng) for _ in range(count))
    return [Shape([Curve(drawn(random_warp(arm, rng)(arm), len(arm), rng), closed=True)]) for arm in arms]
