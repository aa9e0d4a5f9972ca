"""The last step of a fit: each landmark slides along its normal to the edge, which no few modes can follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.features import Under, View, contrast
from recap_ros.people.limb import LimbShape, Pose, segment_distances

_STEPS = np.linspace(-1.5, 2, 29)
"""The places that a landmark may take, in sizes along its normal."""
_THINNEST = 0.1
"""The share of its distance from the spine that a landmark keeps."""
_TAKEN = 0.6
_BESIDE = 0.6
_YIELD = 5.0
_EDGE = 0.45
_MAP_WEIGHT = 50.0
_COLOUR_WEIGHT = 10.0
_EDGE_WEIGHT = 1.0
_EDGE_NOISE = 10.0
_SIGMA = 0.7
_SMOOTHNESS = 1.5


def trimmed(shape: LimbShape, view: View, pose: Pose, rivals: Sequence[Pose]) -> Pose:
    """The pose with a weight more for each landmark. It does not grow into `rivals`, which share its map."""
    outline = shape.outline(pose)
    normals = shape.skin.frames(pose) * pose.handed(shape.normals)
    under = Under(view, outline[:, None] + normals[:, None] * (_STEPS - (_STEPS[1] - _STEPS[0]) / 2))
    doubt = 4 * under.limb * (1 - under.limb)
    gains = _MAP_WEIGHT * (under.limb - _EDGE) + _COLOUR_WEIGHT * doubt * contrast(under)
    gains *= view.covers(under.points)
    roots = shape.skin.spine @ pose.joints
    radii = np.abs(under.points - roots[:, None])
    # What lies much nearer to another bone of this limb is that bone's to claim.
    taken = _distances(under.points, pose) < _TAKEN * radii
    gains = np.where(taken & (_STEPS > 0), gains.clip(max=0), gains)
    for rival in rivals:
        # Limbs that lie side by side meet halfway; where they cross, each keeps its width.
        beside = _distances(roots, rival)[:, None] > _BESIDE * pose.size
        gains = np.where(_distances(under.points, rival) < radii, gains.clip(max=-_YIELD * beside), gains)

    edges = np.sqrt(np.diff(under.colours, axis=1) ** 2 @ np.ones(3, np.float32))
    odds = gains.cumsum(1) * (_STEPS[1] - _STEPS[0]) - (_STEPS / _SIGMA) ** 2 / 2
    odds[:, :-1] += _EDGE_WEIGHT * np.log1p(edges / _EDGE_NOISE)
    odds[(_THINNEST - 1) * np.abs(outline - roots)[:, None] / pose.size > _STEPS] = -np.inf
    chances = np.exp(odds - odds.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    means = chances @ _STEPS
    precisions = 1 / (chances @ _STEPS**2 - means**2 + (_STEPS[1] - _STEPS[0]) ** 2)
    moves = np.linalg.solve(np.diag(precisions) + _SMOOTHNESS * _roughness(len(means)), precisions * means)
    return replace(pose, weights=np.append(pose.weights, moves))


def _distances(points: Array, pose: Pose) -> Array:
    return segment_distances(points.ravel(), pose.joints).min(1).reshape(points.shape)


@cache
def _roughness(count: int) -> Array:
    """The quadratic form of the differences between neighbours on a ring."""
    differences = np.eye(count) - np.roll(np.eye(count), 1, 0)
    return differences.T @ differences
