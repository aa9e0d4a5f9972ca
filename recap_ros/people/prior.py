"""How far each joint is, given only the directions in which an average adult's joints are seen.

A small network, fitted to generated skeletons, weighs bone lengths, perspective and the ranges of the joints. It is
too small to gain from a runtime, so it is a few matrix products that work on NumPy's arrays and torch's alike.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recap_ros.arrays import Array
from recap_ros.inference.model_file import read_model
from recap_ros.people.result import KEYPOINTS

KIND = "skeleton"
COUNT = len(KEYPOINTS)
INPUTS = 3 * COUNT + 1

STEPS, UP = slice(0, COUNT), slice(COUNT, COUNT + 3)
DISTANCE = COUNT + 3
SIGMAS = slice(DISTANCE + 1, DISTANCE + 2 + COUNT)
"""The outputs: each joint's metres beyond its parent; the trunk's direction; the logarithm of the neck's distance
times the spread; and the logarithms of the steps' standard deviations, then of the log distance's."""

_PARENTS = {"elbow": "shoulder", "wrist": "elbow", "hand": "wrist", "knee": "hip", "ankle": "knee"}


def _chain(name: str) -> list[str]:
    """A keypoint, and those between it and the neck."""
    side, _, kind = name.partition("_")
    if kind in _PARENTS:
        return [name, *_chain(f"{side}_{_PARENTS[kind]}")]
    return [name, "nose"] if kind in ("eye", "ear") else [name]


CHAINS = np.array([np.isin(KEYPOINTS, _chain(name)) for name in KEYPOINTS], float)
"""(19, 19): sums steps into distances beyond the neck. Errors add up in the same way, bone by bone."""

_LEAST_SPREAD = 1e-3
_AXIS = np.array([0, 0, 1.0])
_IDENTITY = np.eye(3)


def describe(rays: Array, seen: Array) -> tuple[Array, Array, Array]:
    """The network's input (..., INPUTS) for unit rays (..., 19, 3), of which some (..., 19) are seen.

    Also returns the rays' angular spread (...), and the reflection (..., 3, 3) that takes their middle to -z, so that
    a pose looks the same anywhere in the image.
    """
    middle = seen[..., None, :] @ rays
    normal = middle / np.sqrt(middle @ middle.swapaxes(-1, -2)) + _AXIS
    mirror = _IDENTITY - normal.swapaxes(-1, -2) * (normal / normal[..., 2:])
    plane = (rays @ mirror[..., :2] * seen[..., None]).reshape(*seen.shape[:-1], -1)
    spread = np.sqrt((plane * plane).sum(-1, keepdims=True) / seen.sum(-1, keepdims=True)) + _LEAST_SPREAD
    return np.concatenate([plane / spread, seen, np.log(spread) + 2], -1), spread[..., 0], mirror


def forward(layers: Sequence[tuple[Any, Any]], inputs: Any) -> Any:
    """A residual perceptron with these weights and biases."""
    state = inputs @ layers[0][0] + layers[0][1]
    for (first, shift), (second, offset) in zip(layers[1:-1:2], layers[2:-1:2], strict=True):
        hidden = state @ first + shift
        state = state + ((hidden + abs(hidden)) @ second + offset)
    return state @ layers[-1][0] + layers[-1][1]


@dataclass(frozen=True, eq=False)
class Guess:
    """The logarithms (19,) of the joints' distances along their rays, their `covariance`, and the trunk's `up` (3,)."""

    ranges: Array
    covariance: Array
    up: Array


class PosePrior:
    """The network, with the correlations between its errors."""

    def __init__(self, name: str = "skeleton") -> None:
        tensors = {key: value.astype(np.float32) for key, value in read_model(name, KIND).tensors.items()}
        self._correlation = tensors.pop("correlation").astype(float)
        self._layers = [(tensors[f"weight.{at}"], tensors[f"bias.{at}"]) for at in range(len(tensors) // 2)]

    def __call__(self, rays: Array, seen: Array) -> Guess:
        """For unit rays (19, 3), of which at least two are `seen` (19,)."""
        inputs, spread, mirror = describe(rays, seen)
        outputs = forward(self._layers, inputs.astype(np.float32)).astype(float)
        distance, sigmas = math.exp(outputs[DISTANCE]) / spread, np.exp(outputs[SIGMAS])
        ranges = np.maximum(distance + CHAINS @ outputs[STEPS], distance / 4)
        shares, up = CHAINS * sigmas[:-1] / ranges[:, None], mirror @ outputs[UP]
        covariance = shares @ self._correlation @ shares.T + sigmas[-1] ** 2
        return Guess(np.log(ranges), covariance, up / math.sqrt(up @ up))
