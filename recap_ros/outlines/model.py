"""The dense and the outline patch AAM of Zhou et al. (CVPR 2016), which differ only in where they sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recap_ros.arrays import Array
from recap_ros.outlines.features import Lens, Maps
from recap_ros.outlines.points import as_pixels, patch_grid
from recap_ros.outlines.shape import SIMILARITY, Placement, ShapeModel
from recap_ros.outlines.subspaces import Subspaces


@dataclass(frozen=True, eq=False)
class Sampler:
    """Where one scale reads its features.

    A patch AAM has a region for each point of the lens's shape: a square of `side` samples, `stride` pixels apart.
    A dense AAM has a `side` of 1, and one region of all the points. The scale moves the first `modes` modes.
    """

    lens: Lens
    side: int
    stride: float
    modes: int

    @property
    def dense(self) -> bool:
        """Whether all points make one region."""
        return self.side == 1

    @cached_property
    def grid(self) -> Array:
        """The (side * side,) offsets of a patch's samples, in sizes."""
        return patch_grid(self.side, (self.side - 1) / 2 * self.stride / self.lens.resolution)

    @cached_property
    def jacobian(self) -> Array:
        """The (G, Q, 4 + modes) change of each region's own parameters with those of a step."""
        count = SIMILARITY + self.modes
        return np.eye(count)[None] if self.dense else as_pixels(self.lens.shape.jacobian[:count]).transpose(1, 2, 0)

    def centres(self, placement: Placement) -> Array:
        """The image points of the regions: (1, P) if dense, else (P, 1)."""
        points = self.lens.shape.points(placement)
        return points[None] if self.dense else points[:, None]

    def features(self, maps: Maps, placement: Placement) -> Array:
        """The (G, D) features under a placed shape."""
        return maps.under(self.centres(placement), placement.factor * self.grid)


@dataclass(frozen=True, eq=False)
class Scale:
    """One scale's appearance, with the terms of its Gauss-Newton step that no image changes."""

    sampler: Sampler
    appearance: Subspaces

    @cached_property
    def hessians(self) -> Array:
        """The (G, N, N) information that each region holds on a step."""
        jacobian = self.sampler.jacobian
        return jacobian.swapaxes(1, 2) @ self.appearance.hessians @ jacobian

    @cached_property
    def covariances(self) -> Array:
        """The (G, Q, Q) uncertainty of the place that each region alone finds."""
        return np.linalg.pinv(self.appearance.hessians.astype(float))

    @cached_property
    def template(self) -> Array:
        """The (G, D) matched filters, which answer 1 to the mean appearance and 0 to a flat one."""
        pattern = self.appearance.mean - self.appearance.mean.mean(1, keepdims=True)
        matched = self.appearance.projected_out(pattern[:, None])[:, 0]
        matched -= matched.mean(1, keepdims=True)
        return matched / ((matched * pattern).sum(1, keepdims=True) + 1e-6)


@dataclass(frozen=True, eq=False)
class Aam:
    """The `shape` of the landmarks and the `scales` from coarse to fine.

    `judge` holds the weights, and last the offset, of the logistic model that makes a score of a fit's evidence.
    """

    shape: ShapeModel
    scales: tuple[Scale, ...]
    judge: Array
