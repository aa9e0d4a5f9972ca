"""The paper's measures of an articulated pose. Metres and radians, unless a name says otherwise."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from recap_ros.arrays import Array


def part_iou(predicted: Array, truth: Array, parts: int) -> Array:
    """Each part's IoU over the object's points. Labels start at 1; a point whose `truth` is 0 does not count.

    A part that is in neither is NaN.
    """
    labels = np.arange(1, parts + 1)[:, None]
    said, true = predicted[truth > 0] == labels, truth[truth > 0] == labels
    union = (said | true).sum(1)
    return np.where(union > 0, (said & true).sum(1) / union.clip(1), np.nan)


def spread_labels(pixels: Array, labels: Array, mask: Array) -> Array:
    """An image in which each pixel of a `mask` has the label (N,) of the nearest of some `pixels` (N, 2)."""
    image = np.zeros(mask.shape, np.uint8)
    image[mask] = labels[KDTree(pixels).query(np.argwhere(mask)[:, ::-1])[1]]
    return image


def rotation_errors(predicted: Array, truth: Array) -> Array:
    """The angles between rotations, which are the upper left of (..., 3, 3) or (..., 4, 4) matrices."""
    return np.arccos(np.clip(((predicted[..., :3, :3] * truth[..., :3, :3]).sum((-2, -1)) - 1) / 2, -1, 1))


def translation_errors(predicted: Array, truth: Array) -> Array:
    """The distances between the origins of (..., 4, 4) frames."""
    return np.linalg.norm(predicted[..., :3, 3] - truth[..., :3, 3], axis=-1)


def axis_errors(predicted: Array, truth: Array) -> Array:
    """The angles between directions (..., 3). A reversed axis is wrong: it would open the other way."""
    return np.arctan2(np.linalg.norm(np.cross(predicted, truth), axis=-1), (predicted * truth).sum(-1))


def pivot_errors(predicted: Array, pivots: Array, axes: Array) -> Array:
    """The distances of points (..., 3) from the lines through `pivots` along `axes`."""
    return np.linalg.norm(np.cross(predicted - pivots, axes), axis=-1) / np.linalg.norm(axes, axis=-1)


def chamfer(first: Array, second: Array) -> float:
    """Chamfer L1: the distance to the nearest point of the other cloud, averaged over each cloud and then over both."""
    return float(KDTree(second).query(first)[0].mean() + KDTree(first).query(second)[0].mean()) / 2


def precision(degrees: ArrayLike, centimetres: ArrayLike, threshold: float) -> float:
    """The paper's AP: the percentage of views whose errors are within this many degrees and centimetres."""
    return 100 * float(np.mean((np.asarray(degrees) <= threshold) & (np.asarray(centimetres) <= threshold)))
