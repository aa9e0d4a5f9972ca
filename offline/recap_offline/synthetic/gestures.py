"""How a rendered figure moves. Directions are in its own frame: x forward, y to its left, z up."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from recap_ros.arrays import Array

Motion = Callable[[float], dict[str, tuple[Array, Array]]]
"""From a time to each side's directions of a limb's upper and lower bone."""

GESTURES = {
    "rest": ((-0.05, 0.2, -1), (0.3, 0.15, -1)),
    "offer": ((0.45, 0.2, -0.9), (1, 0, 0.1)),
    "hand over": ((0.85, 0.15, -0.5), (1, -0.1, 0.05)),
    "reach down": ((0.45, 0.25, -0.85), (0.8, 0.1, -0.55)),
    "reach up": ((0.7, 0.3, 0.6), (0.35, 0.1, 0.95)),
    "reach across": ((0.8, -0.1, -0.55), (0.6, -0.8, 0)),
    "reach aside": ((0.3, 0.75, -0.6), (0.7, 0.7, 0)),
    "point aside": ((0.15, 1, -0.15), (0.4, 0.9, 0.1)),
    "wave": ((0.3, 0.8, -0.5), (0.25, 0.2, 1)),
    "stop": ((0.8, 0.3, -0.5), (0.5, 0, 0.85)),
    "drink": ((0.6, 0.3, -0.75), (0.1, -0.5, 0.85)),
    "hold": ((0.15, 0.3, -1), (0.8, -0.55, 0.15)),
    "shrug": ((0, 0.3, -1), (0.7, 0.7, 0.1)),
    "akimbo": ((-0.2, 0.7, -0.7), (0.35, -0.5, -0.8)),
}
"""A left arm's upper arm and forearm."""

MOVE_SECONDS = 0.8
_VARIATION = 0.1
_MIRRORS = {"left": np.array([1, 1, 1]), "right": np.array([1, -1, 1])}
_STRIDE_METRES = 1.3


def gesturing(rng: Generator, seconds: float) -> Motion:
    """Each arm goes smoothly from one gesture to another, and no two are made quite alike."""
    count = int(seconds / MOVE_SECONDS) + 2
    table = np.array(list(GESTURES.values()))
    keys = {
        side: mirror
        * (rng.permutation(table)[np.arange(count) % len(table)] + rng.normal(0, _VARIATION, (count, 2, 3)))
        for side, mirror in _MIRRORS.items()
    }

    def arms(time: float) -> dict[str, tuple[Array, Array]]:
        index, share = divmod(time / MOVE_SECONDS, 1)
        eased = (1 - np.cos(np.pi * share)) / 2
        return {side: _units((1 - eased) * key[int(index)] + eased * key[int(index) + 1]) for side, key in keys.items()}

    return arms


def walking(speed: float) -> tuple[Motion, Motion]:
    """The arms and legs of someone who walks at this speed, or stands."""
    reach = 0.35 * min(speed, 1)

    def limbs(time: float, legs: bool) -> dict[str, tuple[Array, Array]]:
        directions = {}
        for side, mirror in _MIRRORS.items():
            phase = 2 * np.pi * time * speed / _STRIDE_METRES + np.pi * (mirror[1] > 0)
            swing = reach * np.sin(phase) * (1 if legs else -1)
            bend = -0.05 - 2 * reach * max(np.cos(phase), 0) if legs else 0.35
            pitches = np.array([swing, swing + bend])
            directions[side] = _units(mirror * np.c_[np.sin(pitches), [0.02 if legs else 0.18] * 2, -np.cos(pitches)])
        return directions

    return lambda time: limbs(time, False), lambda time: limbs(time, True)


def _units(bones: Array) -> tuple[Array, Array]:
    upper, lower = bones / np.linalg.norm(bones, axis=1, keepdims=True)
    return upper, lower
