"""Part IoU of a method that does not know which part is which."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, vq

from recap_offline.evaluation.examples import Example
from recap_offline.evaluation.pose_metrics import part_iou
from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.tokens import CROP
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.lens import Lens


@dataclass(frozen=True, eq=False)
class Labelled:
    """A crop's `tokens`, and the true `labels` (N,) of an object's pixels with their map `cells` (N,)."""

    tokens: Array
    cells: Array
    labels: Array

    @classmethod
    def of(cls, example: Example, category: Category, encoder: Encoder) -> Labelled:
        """The crop around an example's box."""
        assert example.labels is not None
        camera, mask = example.frame.camera, example.labels > 0
        lens = Lens.around(camera.rays(boxes.corners(example.box)), category.margin)
        pixels = lens.camera.project(camera.rays(np.argwhere(mask)[:, ::-1]) @ lens.camera_from_lens)
        columns, rows = ((pixels + 0.5) * MAP_CELLS / CROP).astype(int).clip(0, MAP_CELLS - 1).T
        return cls(encoder(lens.crop(example.frame.image, camera))[0], rows * MAP_CELLS + columns, example.labels[mask])


class Ious(NamedTuple):
    """Mean part IoUs in percent: under one `fixed` order of the parts, and under the best order for `each` view."""

    fixed: float
    each: float


def order_ious(answers: Iterable[Array], truths: Iterable[Labelled], parts: int) -> Array:
    """The mean part IoU (views, orders) of answers, which count parts from 0, under every order of the parts."""
    orders = np.array(list(itertools.permutations(range(1, parts + 1))))
    pairs = zip(answers, truths, strict=True)
    return np.array([[np.nanmean(part_iou(order[said], x.labels, parts)) for order in orders] for said, x in pairs])


def calibrated_ious(on_references: Array, on_views: Array) -> Ious:
    """From two results of `order_ious`. The references choose the fixed order."""
    return Ious(100 * on_views[:, on_references.mean(0).argmax()].mean(), 100 * on_views.max(1).mean())


def clustered(cloud: Array, cells: Array, parts: int) -> Array:
    """The k-means cluster of each of the `cells` of a point map, numbered from the top of the picture down."""
    points = cloud.reshape(-1, 3)
    centres = kmeans(points[np.unique(cells)], parts, iter=3, seed=0)[0]
    return vq(points, centres[np.argsort(centres[:, 1])])[0][cells]
